-- ERP Outbox, schema version 2, for the embedded database. sql/mssql/002-outbox.sql explains each table and column.

DROP VIEW outbox_mailqueue;

-- Dropping a column would write the whole table anew. The old values are replaced afterwards, in small steps.
ALTER TABLE outbox_message RENAME COLUMN fingerprint TO marks;
ALTER TABLE outbox_message ADD version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox_message ADD changedAt INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox_message ADD unconfirmed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox_message ADD domain TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox_message ADD doubt TEXT;
ALTER TABLE outbox_message ADD doubtSince INTEGER;
ALTER TABLE outbox_message ADD failedOn TEXT;
ALTER TABLE outbox_message ADD failureNumber INTEGER;
ALTER TABLE outbox_message ADD enclosures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox_message ADD refs TEXT;
ALTER TABLE outbox_message ADD cause TEXT;
ALTER TABLE outbox_message ADD resendOf INTEGER;
ALTER TABLE outbox_message ADD list TEXT;
ALTER TABLE outbox_message ADD proof TEXT;
ALTER TABLE outbox_message ADD clientMessageId TEXT;
ALTER TABLE outbox_message ADD erasedAt INTEGER;

DROP INDEX outbox_message_queue;
CREATE INDEX outbox_message_queue ON outbox_message (state, account, priority, dueAt, id, sinceAt, attempts, acknowledged, exempt, archived, domain, doubtSince);
CREATE INDEX outbox_message_undecided ON outbox_message (failedOn, failureNumber) WHERE failureNumber IS NOT NULL;
CREATE INDEX outbox_message_resends ON outbox_message (resendOf) WHERE resendOf IS NOT NULL;
CREATE INDEX outbox_message_client ON outbox_message (clientMessageId) WHERE clientMessageId IS NOT NULL;

ALTER TABLE outbox_event ADD data TEXT;
CREATE TABLE outbox_feed (
  feedPosition INTEGER PRIMARY KEY,
  eventType TEXT NOT NULL,
  happenedAt INTEGER NOT NULL,
  sendId INTEGER NOT NULL,
  account TEXT NOT NULL,
  origin TEXT,
  company TEXT NOT NULL,
  facts TEXT NOT NULL,
  recipients TEXT NOT NULL
);

CREATE TABLE outbox_counter (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO outbox_counter VALUES ('feed', 0), ('schedules', 0);

CREATE TABLE outbox_recipient (sendId INTEGER NOT NULL, address TEXT NOT NULL, PRIMARY KEY (sendId, address)) WITHOUT ROWID;
CREATE INDEX outbox_recipient_address ON outbox_recipient (address);

ALTER TABLE outbox_key RENAME TO outbox_key_1;
CREATE TABLE outbox_key (
  keyHash TEXT NOT NULL, company TEXT NOT NULL, place INTEGER NOT NULL, bodyHash TEXT NOT NULL, sendId INTEGER NOT NULL, answer TEXT,
  PRIMARY KEY (keyHash, company, place)
) WITHOUT ROWID;
INSERT INTO outbox_key SELECT keyHash, '', 0, bodyHash, sendId, answer FROM outbox_key_1;
DROP TABLE outbox_key_1;
CREATE INDEX outbox_key_message ON outbox_key (sendId);

ALTER TABLE outbox_account ADD version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox_worker ADD report TEXT;

ALTER TABLE outbox_template ADD name TEXT;
ALTER TABLE outbox_template ADD locale TEXT;
ALTER TABLE outbox_template ADD attachments TEXT;
ALTER TABLE outbox_template ADD deletedAt INTEGER;
CREATE TABLE outbox_template_file (
  blobHash TEXT NOT NULL, refnoTemplate INTEGER NOT NULL, version INTEGER NOT NULL, PRIMARY KEY (blobHash, refnoTemplate, version)
) WITHOUT ROWID;



CREATE TABLE outbox_attachment (ID_SEND INTEGER NOT NULL, filename TEXT NOT NULL, content BLOB NOT NULL, contentType TEXT, cid TEXT);
CREATE INDEX outbox_attachment_message ON outbox_attachment (ID_SEND);
CREATE TABLE outbox_staged_text (ID_SEND INTEGER NOT NULL, kind TEXT NOT NULL, content TEXT NOT NULL);
CREATE INDEX outbox_staged_text_message ON outbox_staged_text (ID_SEND);

CREATE TABLE outbox_cursor (name TEXT PRIMARY KEY, version INTEGER NOT NULL, holder TEXT, progress TEXT NOT NULL);

CREATE TABLE outbox_suppression (
  id INTEGER PRIMARY KEY,
  scope TEXT NOT NULL,
  addressHash TEXT NOT NULL,
  address TEXT,
  list TEXT,
  cause TEXT NOT NULL,
  detail TEXT,
  createdAt INTEGER NOT NULL
);
CREATE UNIQUE INDEX outbox_suppression_address ON outbox_suppression (addressHash, scope);
CREATE INDEX outbox_suppression_scope ON outbox_suppression (scope);

CREATE TABLE outbox_audit (
  id INTEGER PRIMARY KEY AUTOINCREMENT, happenedAt INTEGER NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
  target TEXT, oldValue TEXT, newValue TEXT
);

CREATE VIEW outbox_mailqueue AS
SELECT s.ID_SEND,
  CASE WHEN m.state = 'R' THEN 'R'
       WHEN m.state = 'Y' AND (m.owed = 1 OR upper(s.ACH) = 'X') THEN 'Y'
       WHEN m.owed = 1 AND upper(coalesce(s.ACH, '')) = m.ach THEN m.state
       WHEN upper(s.ACH) = '1' THEN 'Y'
       WHEN upper(s.ACH) = 'X' THEN 'X'
       WHEN upper(coalesce(s.ACH, '')) <> '0' THEN 'H'
       WHEN m.ach = '0' AND (m.state IN ('F', 'H') OR (m.state = 'D' AND coalesce(cast(s.REPEAT AS INT), 1) <> 0)) THEN m.state
       ELSE 'N' END AS state,
  s.ACH, s.REPEAT, s.KIEDY, s.REFNO, s.REFNO_GROUP, s.REFNO_TEMPLATE, s.FIRMA, s.EMAIL, s.SUBJECT,
  m.account, m.failures AS retries, m.lastError, m.partial, m.possibleDuplicate, m.acknowledged,
  CASE WHEN m.state IN ('N', 'F') THEN datetime(m.dueAt / 1000, 'unixepoch') END AS nextAttemptUtc,
  datetime(m.sentAt / 1000, 'unixepoch') AS sentUtc
FROM _send AS s
LEFT JOIN outbox_message AS m ON m.id = s.ID_SEND;

INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
  ('outbox_message', 'outbox_message_queue', '1000000 20000 10000 5000 2 1 1 1 1 1 1 1 1'),
  ('outbox_message', 'outbox_message_undecided', '10 5 1'),
  ('outbox_message', 'outbox_message_resends', '10 1'),
  ('outbox_message', 'outbox_message_client', '100000 1'),
  ('outbox_suppression', 'outbox_suppression_address', '100000 1 1'),
  ('outbox_suppression', 'outbox_suppression_scope', '100000 20000'),
  ('outbox_recipient', 'outbox_recipient_address', '1000000 10');
ANALYZE sqlite_schema;

INSERT INTO outbox_meta SELECT 'upgradedUpTo', 'start'
WHERE EXISTS (SELECT 1 FROM outbox_message) OR EXISTS (SELECT 1 FROM outbox_account);
UPDATE outbox_meta SET value = '2' WHERE name = 'schema';

-- Ids near 2^53 cannot be told apart as JSON numbers, and every later row would get one.
CREATE TRIGGER outbox_id_limit BEFORE INSERT ON _send WHEN abs(NEW.ID_SEND) > 999999999999999
BEGIN SELECT raise(ABORT, 'ID_SEND may have at most 15 digits'); END;

-- ERP Outbox, schema version 1, for the embedded database. sql/mssql/001-outbox.sql explains each table and column.

CREATE TABLE outbox_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE VIEW outbox_place AS SELECT 'embedded' AS place;

-- Only a table made here may be sent from at once. Any other waits for `outbox migrate --take-over`.
INSERT INTO outbox_meta SELECT 'owner', place FROM outbox_place
WHERE NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = '_send' COLLATE NOCASE);

-- The long columns come last, so that the others can be read without them.
CREATE TABLE IF NOT EXISTS _send (
  ID_SEND        INTEGER CONSTRAINT PK_send PRIMARY KEY AUTOINCREMENT,
  ACH            VARCHAR(1) NOT NULL DEFAULT '0' COLLATE NOCASE,
  REPEAT         INT NOT NULL DEFAULT 0,
  KIEDY          DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')),
  DDOWOD         DATE,
  LOGIN          VARCHAR(50) COLLATE NOCASE,
  STAMP          BLOB NOT NULL DEFAULT (randomblob(8)),
  REFNO          BIGINT NOT NULL DEFAULT 0,
  REFNO_GROUP    BIGINT NOT NULL DEFAULT 0,
  REFNO_TEMPLATE BIGINT NOT NULL DEFAULT 0,
  PRX            VARCHAR(5) NOT NULL DEFAULT '' COLLATE NOCASE,
  FIRMA          VARCHAR(20) COLLATE NOCASE,
  ODDZIAL        VARCHAR(5) COLLATE NOCASE,
  MPK            VARCHAR(20) COLLATE NOCASE,
  ROLASYS        VARCHAR(3) COLLATE NOCASE,
  KONTO_MAIL     VARCHAR(5) COLLATE NOCASE,
  SEND_AS_USER   BIT NOT NULL DEFAULT 0,
  EMAIL          VARCHAR(5000),
  DW             VARCHAR(150),
  UDW            VARCHAR(150),
  REPLY_TO       VARCHAR(150) NOT NULL DEFAULT '',
  SUBJECT        TEXT NOT NULL DEFAULT '',
  MAIL_CONTENT   TEXT NOT NULL DEFAULT ''
);
CREATE INDEX IF NOT EXISTS ACH ON _send (ACH);
CREATE INDEX IF NOT EXISTS DDOWOD ON _send (DDOWOD);
CREATE INDEX IF NOT EXISTS KIEDY ON _send (KIEDY);
CREATE INDEX IF NOT EXISTS LOGIN ON _send (LOGIN);
CREATE INDEX IF NOT EXISTS PRX ON _send (PRX);
CREATE INDEX IF NOT EXISTS REFNO ON _send (REFNO);
CREATE INDEX IF NOT EXISTS REFNO_GROPU ON _send (REFNO_GROUP);
CREATE INDEX IF NOT EXISTS REFNO_GROUP_REFNO_TEMPLATE ON _send (REFNO_GROUP, REFNO_TEMPLATE);
CREATE INDEX IF NOT EXISTS REFNO_TEMPLATE ON _send (REFNO_TEMPLATE);

CREATE TABLE outbox_message (
  id                INTEGER PRIMARY KEY,
  kiedy             TEXT NOT NULL,
  fingerprint       INTEGER NOT NULL,
  state             TEXT NOT NULL,
  ach               TEXT NOT NULL,
  owed              INTEGER NOT NULL,
  account           TEXT NOT NULL,
  priority          INTEGER NOT NULL,
  dueAt             INTEGER NOT NULL,
  sinceAt           INTEGER NOT NULL,
  createdAt         INTEGER NOT NULL,
  sendAt            INTEGER,
  expiresAt         INTEGER,
  lease             TEXT,
  leasedAt          INTEGER,
  attempts          INTEGER NOT NULL,
  failures          INTEGER NOT NULL,
  events            INTEGER NOT NULL,
  messageId         TEXT NOT NULL,
  firstTriedAt      INTEGER,
  sentAt            INTEGER,
  refusedAt         INTEGER,
  lastError         TEXT,
  recipients        TEXT,
  partial           INTEGER NOT NULL,
  bounced           INTEGER NOT NULL,
  possibleDuplicate INTEGER NOT NULL,
  acknowledged      INTEGER NOT NULL,
  exempt            INTEGER NOT NULL,
  diverted          TEXT,
  origin            TEXT,
  format            TEXT,
  parts             INTEGER NOT NULL,
  archived          INTEGER NOT NULL
);
CREATE INDEX outbox_message_queue ON outbox_message (state, account, priority, dueAt, id, sinceAt, attempts, acknowledged, exempt, archived);
CREATE INDEX outbox_message_open ON outbox_message (id) WHERE state <> 'Y' AND state <> 'X' AND archived = 0;
CREATE INDEX outbox_message_owed ON outbox_message (id) WHERE owed = 1;
CREATE INDEX outbox_message_refused ON outbox_message (refusedAt) WHERE refusedAt IS NOT NULL;

CREATE TABLE outbox_event (
  sendId INTEGER NOT NULL, seq INTEGER NOT NULL, happenedAt INTEGER NOT NULL, event TEXT NOT NULL,
  account TEXT, actor TEXT, detail TEXT,
  PRIMARY KEY (sendId, seq)
) WITHOUT ROWID;

CREATE TABLE outbox_blob (hash TEXT PRIMARY KEY, content BLOB NOT NULL);

CREATE TABLE outbox_part (
  sendId INTEGER NOT NULL, seq INTEGER NOT NULL, kind TEXT NOT NULL, columnHash TEXT, blobHash TEXT, bytes INTEGER,
  filename TEXT, contentType TEXT, cid TEXT, content TEXT,
  PRIMARY KEY (sendId, seq)
);
CREATE INDEX outbox_part_blob ON outbox_part (blobHash) WHERE blobHash IS NOT NULL;

CREATE TABLE outbox_key (keyHash TEXT PRIMARY KEY, bodyHash TEXT NOT NULL, sendId INTEGER NOT NULL, answer TEXT) WITHOUT ROWID;
CREATE INDEX outbox_key_message ON outbox_key (sendId);

CREATE TABLE outbox_archive (
  ID_SEND INTEGER NOT NULL, purged INTEGER NOT NULL DEFAULT 0, ACH TEXT COLLATE NOCASE, REPEAT INT, KIEDY DATETIME,
  DDOWOD DATE, LOGIN TEXT COLLATE NOCASE, STAMP BLOB, REFNO BIGINT, REFNO_GROUP BIGINT, REFNO_TEMPLATE BIGINT,
  PRX TEXT COLLATE NOCASE, FIRMA TEXT COLLATE NOCASE, ODDZIAL TEXT, MPK TEXT, ROLASYS TEXT, KONTO_MAIL TEXT COLLATE NOCASE,
  SEND_AS_USER BIT, EMAIL TEXT, DW TEXT, UDW TEXT, REPLY_TO TEXT, SUBJECT TEXT, MAIL_CONTENT TEXT
);
CREATE INDEX outbox_archive_id ON outbox_archive (ID_SEND);
CREATE INDEX outbox_archive_refno ON outbox_archive (REFNO, ID_SEND);
CREATE INDEX outbox_archive_group ON outbox_archive (REFNO_GROUP, ID_SEND);
CREATE INDEX outbox_archive_template ON outbox_archive (REFNO_TEMPLATE, ID_SEND);
CREATE INDEX outbox_archive_prx ON outbox_archive (PRX, ID_SEND);
CREATE INDEX outbox_archive_login ON outbox_archive (LOGIN, ID_SEND);
CREATE INDEX outbox_archive_ach ON outbox_archive (ACH, ID_SEND);
CREATE INDEX outbox_archive_kiedy ON outbox_archive (KIEDY, ID_SEND, purged);

CREATE TABLE outbox_account (code TEXT PRIMARY KEY, standing TEXT NOT NULL);

CREATE TABLE outbox_worker (id TEXT PRIMARY KEY, host TEXT NOT NULL, sends INTEGER NOT NULL, seenAt INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE outbox_template (
  refnoTemplate INTEGER NOT NULL, version INTEGER NOT NULL, createdAt INTEGER NOT NULL, createdBy TEXT NOT NULL,
  subject TEXT NOT NULL, html TEXT, plain TEXT,
  PRIMARY KEY (refnoTemplate, version)
);

CREATE TABLE outbox_user (login TEXT PRIMARY KEY COLLATE NOCASE, name TEXT NOT NULL, email TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE outbox_schedule (
  kind TEXT NOT NULL, name TEXT NOT NULL COLLATE NOCASE, cron TEXT NOT NULL, enabled INTEGER NOT NULL,
  settings TEXT NOT NULL, sinceAt INTEGER NOT NULL, dueAt INTEGER NOT NULL,
  PRIMARY KEY (kind, name)
);

CREATE TABLE outbox_run (
  id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL COLLATE NOCASE, method TEXT NOT NULL COLLATE NOCASE,
  param1 TEXT, startedAt INTEGER NOT NULL, endedAt INTEGER, status TEXT, error TEXT, worker TEXT
);
CREATE INDEX outbox_run_method ON outbox_run (method, startedAt, status, endedAt);
CREATE INDEX outbox_run_end ON outbox_run (endedAt, status);

CREATE TABLE outbox_result (
  id INTEGER PRIMARY KEY AUTOINCREMENT, code TEXT NOT NULL, checkedAt INTEGER NOT NULL, total INTEGER NOT NULL,
  fingerprint TEXT NOT NULL, notified INTEGER NOT NULL, reason TEXT NOT NULL, sendId INTEGER, alertId INTEGER
);
CREATE INDEX outbox_result_code ON outbox_result (code, id);

CREATE TABLE outbox_alert (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL, dueAt INTEGER NOT NULL, failures INTEGER NOT NULL);

CREATE VIEW outbox_mailqueue AS
SELECT s.ID_SEND,
  CASE WHEN m.state = 'R' THEN 'R'
       WHEN m.state = 'Y' AND (m.owed = 1 OR upper(s.ACH) = 'X') THEN 'Y'
       WHEN m.owed = 1 AND upper(coalesce(s.ACH, '')) = m.ach THEN m.state
       WHEN s.ACH = '1' THEN 'Y'
       WHEN upper(s.ACH) = 'X' THEN 'X'
       WHEN coalesce(s.ACH, '') <> '0' THEN 'H'
       WHEN m.ach = '0' AND (m.state IN ('F', 'H') OR (m.state = 'D' AND s.REPEAT > 0)) THEN m.state
       ELSE 'N' END AS state,
  s.ACH, s.REPEAT, s.KIEDY, s.REFNO, s.REFNO_GROUP, s.REFNO_TEMPLATE, s.FIRMA, s.EMAIL, s.SUBJECT,
  m.account, m.failures AS retries, m.lastError, m.partial, m.possibleDuplicate, m.acknowledged,
  CASE WHEN m.state IN ('N', 'F') THEN datetime(m.dueAt / 1000, 'unixepoch') END AS nextAttemptUtc,
  datetime(m.sentAt / 1000, 'unixepoch') AS sentUtc
FROM _send AS s
LEFT JOIN outbox_message AS m ON m.id = s.ID_SEND;

-- Fixed statistics, so that a plan does not depend on what the queue held when it was last analysed:
-- REFNO is the most selective reference, and ACH, PRX and LOGIN say little.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
  ('_send', 'REFNO', '1000000 2'),
  ('_send', 'REFNO_GROUP_REFNO_TEMPLATE', '1000000 200 100'),
  ('_send', 'REFNO_GROPU', '1000000 200'),
  ('_send', 'REFNO_TEMPLATE', '1000000 2000'),
  ('_send', 'LOGIN', '1000000 5000'),
  ('_send', 'PRX', '1000000 10000'),
  ('_send', 'ACH', '1000000 20000'),
  ('_send', 'KIEDY', '1000000 1'),
  ('outbox_archive', 'outbox_archive_id', '1000000 1'),
  ('outbox_archive', 'outbox_archive_refno', '1000000 2 1'),
  ('outbox_archive', 'outbox_archive_group', '1000000 200 1'),
  ('outbox_archive', 'outbox_archive_template', '1000000 2000 1'),
  ('outbox_archive', 'outbox_archive_login', '1000000 5000 1'),
  ('outbox_archive', 'outbox_archive_prx', '1000000 10000 1'),
  ('outbox_archive', 'outbox_archive_ach', '1000000 20000 1'),
  ('outbox_message', 'outbox_message_queue', '1000000 20000 10000 5000 2 1 1 1 1 1 1'),
  ('outbox_message', 'outbox_message_open', '10000 1'),
  ('outbox_message', 'outbox_message_owed', '10 1'),
  ('outbox_message', 'outbox_message_refused', '1000 1');
ANALYZE sqlite_schema;

INSERT INTO outbox_meta VALUES ('schema', '1');

-- ERP Outbox, schema version 2. Stop every instance first, and run grants.sql again afterwards.
--
-- This script changes only the shape of outbox_* objects, and commits whole or not at all. `outbox migrate`, or the next
-- start, then fills the new columns in small steps. Statements that name a new column are in EXEC, because the whole
-- batch is compiled before the column exists.

SET ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER ON;
SET NUMERIC_ROUNDABORT OFF;
SET XACT_ABORT ON;
BEGIN TRANSACTION;

ALTER TABLE dbo.outbox_message DROP COLUMN fingerprint;
-- A change is written only if this has not moved since it was read.
ALTER TABLE dbo.outbox_message ADD version bigint NOT NULL DEFAULT 0;
ALTER TABLE dbo.outbox_message ADD changedAt bigint NOT NULL DEFAULT 0;
-- Checksums of the row, which tell an edit from a reused id.
ALTER TABLE dbo.outbox_message ADD marks varchar(40) NOT NULL DEFAULT '';
-- It could not be told which; held until someone requeues it.
ALTER TABLE dbo.outbox_message ADD unconfirmed smallint NOT NULL DEFAULT 0;
-- Of the first recipient who is waiting.
ALTER TABLE dbo.outbox_message ADD domain varchar(60) NOT NULL DEFAULT '';
-- JSON: the failures that may or may not be the message's own.
ALTER TABLE dbo.outbox_message ADD doubt nvarchar(400) NULL;
-- The first of them.
ALTER TABLE dbo.outbox_message ADD doubtSince bigint NULL;
-- The account of the last of them.
ALTER TABLE dbo.outbox_message ADD failedOn nvarchar(50) NULL;
-- Its number on that account, while it awaits evidence.
ALTER TABLE dbo.outbox_message ADD failureNumber bigint NULL;
-- Parts that another message must never get: files, exact text.
ALTER TABLE dbo.outbox_message ADD enclosures int NOT NULL DEFAULT 0;
-- JSON: the row's references, which an event needs even if the row is gone.
ALTER TABLE dbo.outbox_message ADD refs nvarchar(400) NULL;
-- What a dead message died of, without the parts that differ each time.
ALTER TABLE dbo.outbox_message ADD cause nvarchar(600) NULL;
-- The message that this one sends again.
ALTER TABLE dbo.outbox_message ADD resendOf int NULL;
-- The mailing list that its recipient can leave.
ALTER TABLE dbo.outbox_message ADD list nvarchar(100) NULL;
-- JSON: the hash of the last copy that left, and what it takes to write that copy again.
ALTER TABLE dbo.outbox_message ADD proof nvarchar(max) NULL;
-- The Message-ID that a message had when it came by SMTP.
ALTER TABLE dbo.outbox_message ADD clientMessageId nvarchar(400) NULL;
-- When its text was removed by an erasure.
ALTER TABLE dbo.outbox_message ADD erasedAt bigint NULL;

DROP INDEX IX_outbox_message_queue ON dbo.outbox_message;
EXEC (N'CREATE INDEX IX_outbox_message_queue ON dbo.outbox_message (state, account, priority, dueAt, id)
  INCLUDE (sinceAt, attempts, acknowledged, exempt, archived, domain, doubtSince)');
EXEC (N'CREATE INDEX IX_outbox_message_undecided ON dbo.outbox_message (failedOn, failureNumber)
  WHERE failureNumber IS NOT NULL');
EXEC (N'CREATE INDEX IX_outbox_message_resends ON dbo.outbox_message (resendOf) WHERE resendOf IS NOT NULL');
EXEC (N'CREATE INDEX IX_outbox_message_client ON dbo.outbox_message (clientMessageId) WHERE clientMessageId IS NOT NULL');


-- JSON: the Message-ID and the recipients of a delivery.
ALTER TABLE dbo.outbox_event ADD data nvarchar(max) NULL;

-- What the ERP is told. Positions are given out in the order of commits. An entry outlives its message.
CREATE TABLE dbo.outbox_feed (
  feedPosition bigint        NOT NULL CONSTRAINT PK_outbox_feed PRIMARY KEY,
  eventType    varchar(30)   NOT NULL,
  happenedAt   bigint        NOT NULL,
  sendId       int           NOT NULL,
  account      nvarchar(50)  NOT NULL,
  origin       nvarchar(120) NULL,
  company      varchar(16)   NOT NULL, -- a hash of FIRMA
  facts        nvarchar(max) NOT NULL, -- JSON: state and references
  recipients   nvarchar(max) NOT NULL  -- JSON
);

-- feed: the last position given out. schedules: moves with each change that depends on a schedule or a rule.
CREATE TABLE dbo.outbox_counter (
  name  varchar(20) NOT NULL CONSTRAINT PK_outbox_counter PRIMARY KEY,
  value bigint      NOT NULL
);
INSERT INTO dbo.outbox_counter (name, value) VALUES ('feed', 0), ('schedules', 0);

-- Every address that a message has had, in lower case. Not unique: a collation may take two addresses for one.
CREATE TABLE dbo.outbox_recipient (
  sendId  int           NOT NULL,
  address nvarchar(254) NOT NULL
);
CREATE CLUSTERED INDEX IX_outbox_recipient_message ON dbo.outbox_recipient (sendId);
CREATE INDEX IX_outbox_recipient_address ON dbo.outbox_recipient (address);

-- An idempotency key counts within a company, and a batch's key has a row for each of its messages.
ALTER TABLE dbo.outbox_key DROP CONSTRAINT PK_outbox_key;
-- A hash of FIRMA.
ALTER TABLE dbo.outbox_key ADD company varchar(16) NOT NULL DEFAULT '';
ALTER TABLE dbo.outbox_key ADD place int NOT NULL DEFAULT 0;
EXEC (N'ALTER TABLE dbo.outbox_key ADD CONSTRAINT PK_outbox_key_place PRIMARY KEY (keyHash, company, place)');

ALTER TABLE dbo.outbox_account ADD version bigint NOT NULL DEFAULT 0;
ALTER TABLE dbo.outbox_worker ADD report nvarchar(max) NULL; -- JSON: its accounts, and what it has trouble with

ALTER TABLE dbo.outbox_template ADD name nvarchar(200) NULL;
ALTER TABLE dbo.outbox_template ADD locale varchar(35) NULL;
ALTER TABLE dbo.outbox_template ADD attachments nvarchar(max) NULL; -- JSON; the contents are in outbox_blob
ALTER TABLE dbo.outbox_template ADD deletedAt bigint NULL; -- this version says that the template was deleted

-- Keeps the attachments of templates in outbox_blob.
CREATE TABLE dbo.outbox_template_file (
  blobHash      varchar(64) NOT NULL,
  refnoTemplate bigint      NOT NULL,
  version       int         NOT NULL,
  CONSTRAINT PK_outbox_template_file PRIMARY KEY (blobHash, refnoTemplate, version)
);

-- Files for a row that is written directly. They are moved to outbox_part when the row is picked up.

CREATE TABLE dbo.outbox_attachment (
  ID_SEND     int            NOT NULL,
  filename    nvarchar(600)  NOT NULL,
  content     varbinary(max) NOT NULL,
  contentType nvarchar(255)  NULL,
  cid         nvarchar(255)  NULL
);
CREATE CLUSTERED INDEX IX_outbox_attachment_message ON dbo.outbox_attachment (ID_SEND);

-- The same for what outbox_send_dbmail cannot write to _send: exact text, the body's format, and headers.
CREATE TABLE dbo.outbox_staged_text (
  ID_SEND int           NOT NULL,
  kind    varchar(20)   NOT NULL, -- format, headers, row, or the name of a column
  content nvarchar(max) NOT NULL
);
CREATE CLUSTERED INDEX IX_outbox_staged_text_message ON dbo.outbox_staged_text (ID_SEND);

-- The account for each profile name that is passed to outbox_send_dbmail. A DBA fills it.
CREATE TABLE dbo.outbox_profile (
  profile_name nvarchar(128) NOT NULL CONSTRAINT PK_outbox_profile PRIMARY KEY,
  account      varchar(5)    NOT NULL
);

-- How far a webhook or a mailbox has got, and the process that works on it.
CREATE TABLE dbo.outbox_cursor (
  name     nvarchar(200) NOT NULL CONSTRAINT PK_outbox_cursor PRIMARY KEY,
  version  bigint        NOT NULL,
  holder   varchar(40)   NULL,
  progress nvarchar(max) NOT NULL -- JSON
);

CREATE TABLE dbo.outbox_suppression (
  id          bigint IDENTITY(1, 1) NOT NULL CONSTRAINT PK_outbox_suppression PRIMARY KEY,
  scope       varchar(16)   NOT NULL, -- empty for all mail, * for all lists, or a hash of one list
  addressHash varchar(64)   NOT NULL,
  address     nvarchar(254) NULL,     -- NULL once it is erased
  list        nvarchar(100) NULL,
  cause       varchar(20)   NOT NULL, -- manual, unsubscribed or unknown_address
  detail      nvarchar(max) NULL,
  createdAt   bigint        NOT NULL
);
CREATE UNIQUE INDEX IX_outbox_suppression_address ON dbo.outbox_suppression (addressHash, scope);
CREATE INDEX IX_outbox_suppression_scope ON dbo.outbox_suppression (scope);

-- Who changed a setting, or acted on many messages. The values are JSON.
CREATE TABLE dbo.outbox_audit (
  id         bigint IDENTITY(1, 1) NOT NULL CONSTRAINT PK_outbox_audit PRIMARY KEY,
  happenedAt bigint        NOT NULL,
  actor      nvarchar(120) NOT NULL,
  action     varchar(40)   NOT NULL,
  target     nvarchar(300) NULL,
  oldValue   nvarchar(max) NULL,
  newValue   nvarchar(max) NULL
);

-- Every row of _send with its state, as the API shows it. What was granted or denied on the old view is carried over.
DECLARE @rights nvarchar(max) = N'';
SELECT @rights = @rights + CASE p.state WHEN 'D' THEN N'DENY ' ELSE N'GRANT ' END
  + p.permission_name COLLATE DATABASE_DEFAULT + N' ON dbo.outbox_mailqueue'
  + CASE WHEN p.minor_id > 0 THEN N' (' + QUOTENAME(COL_NAME(p.major_id, p.minor_id)) + N')' ELSE N'' END
  + N' TO ' + QUOTENAME(USER_NAME(p.grantee_principal_id)) + CASE p.state WHEN 'W' THEN N' WITH GRANT OPTION;' ELSE N';' END
FROM sys.database_permissions AS p
WHERE p.class = 1 AND p.major_id = OBJECT_ID(N'dbo.outbox_mailqueue') AND p.state <> 'R';
DROP VIEW dbo.outbox_mailqueue;
EXEC (N'CREATE VIEW dbo.outbox_mailqueue AS
SELECT s.ID_SEND,
  CASE WHEN m.state = ''R'' THEN ''R''
       WHEN m.state = ''Y'' AND (m.owed = 1 OR UPPER(s.ACH) = ''X'') THEN ''Y''
       WHEN m.owed = 1 AND UPPER(COALESCE(s.ACH, '''')) = m.ach THEN m.state
       WHEN s.ACH = ''1'' THEN ''Y''
       WHEN UPPER(s.ACH) = ''X'' THEN ''X''
       WHEN COALESCE(s.ACH, '''') <> ''0'' THEN ''H''
       WHEN m.ach = ''0'' AND (m.state IN (''F'', ''H'') OR (m.state = ''D'' AND COALESCE(s.[REPEAT], 1) <> 0)) THEN m.state
       ELSE ''N'' END AS state,
  s.ACH, s.[REPEAT], s.KIEDY, s.REFNO, s.REFNO_GROUP, s.REFNO_TEMPLATE, s.FIRMA, s.EMAIL, s.SUBJECT,
  m.account, m.failures AS retries, m.lastError, m.partial, m.possibleDuplicate, m.acknowledged,
  CASE WHEN m.state IN (''N'', ''F'') THEN
    DATEADD(second, CAST(m.dueAt / 1000 % 86400 AS int), DATEADD(day, CAST(m.dueAt / 86400000 AS int), CAST(''1970-01-01'' AS datetime2(0))))
  END AS nextAttemptUtc,
  DATEADD(second, CAST(m.sentAt / 1000 % 86400 AS int), DATEADD(day, CAST(m.sentAt / 86400000 AS int), CAST(''1970-01-01'' AS datetime2(0))))
    AS sentUtc
FROM dbo._send AS s
LEFT JOIN dbo.outbox_message AS m ON m.id = s.ID_SEND');

-- XACT_ABORT does not cover compile errors.
IF OBJECT_ID(N'dbo.outbox_mailqueue') IS NULL THROW 50000, N'A view could not be created. Nothing was changed.', 1;
IF @rights <> N'' EXEC sp_executesql @rights;

-- Where the filling of the new columns has got to.
IF EXISTS (SELECT 1 FROM dbo.outbox_message) OR EXISTS (SELECT 1 FROM dbo.outbox_account)
  INSERT INTO dbo.outbox_meta (name, value) VALUES ('upgradedUpTo', N'start');
UPDATE dbo.outbox_meta SET value = N'2' WHERE name = 'schema';

COMMIT TRANSACTION;

-- ERP Outbox, schema version 1, for SQL Server 2016 and later and Azure SQL Database.
--
-- Creates dbo._send only if it is missing. An existing dbo._send is never altered: it gets no column, index,
-- trigger or foreign key. Everything else is named outbox_*. The script is one batch, and commits whole or not at all.
-- Times in outbox_* are milliseconds since 1970-01-01 UTC; the view outbox_mailqueue shows them as dates.

SET ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER ON;
SET NUMERIC_ROUNDABORT OFF;
SET XACT_ABORT ON;
BEGIN TRANSACTION;

CREATE TABLE dbo.outbox_meta (
  name  varchar(50)   NOT NULL CONSTRAINT PK_outbox_meta PRIMARY KEY,
  value nvarchar(max) NOT NULL
);

-- Which database this is. A restored copy has another name or place, and so sends nothing.
-- The place is the availability group if there is one, else the server. In Azure (editions 5 and 8) it is always the server.
EXEC (N'CREATE VIEW dbo.outbox_place AS
SELECT CAST(DB_NAME() AS nvarchar(128)) + N'' on '' + COALESCE(
  (SELECT CAST(group_database_id AS nvarchar(128)) FROM sys.databases
   WHERE name = DB_NAME() AND CAST(SERVERPROPERTY(''EngineEdition'') AS int) NOT IN (5, 8)),
  CAST(SERVERPROPERTY(''ServerName'') AS nvarchar(128))) AS place');

DECLARE @sendIsNew bit = CASE WHEN OBJECT_ID(N'dbo._send') IS NULL THEN 1 ELSE 0 END;
IF @sendIsNew = 1
BEGIN
  CREATE TABLE dbo._send (
    ID_SEND        int IDENTITY(1, 1) NOT NULL CONSTRAINT PK_send PRIMARY KEY,
    ACH            varchar(1)    NOT NULL DEFAULT '0',
    [REPEAT]       int           NOT NULL DEFAULT 0,
    KIEDY          datetime      NOT NULL DEFAULT GETDATE(),
    DDOWOD         date          NULL,
    [LOGIN]        varchar(50)   NULL,
    STAMP          timestamp     NOT NULL,
    REFNO          bigint        NOT NULL DEFAULT 0,
    REFNO_GROUP    bigint        NOT NULL DEFAULT 0,
    REFNO_TEMPLATE bigint        NOT NULL DEFAULT 0,
    PRX            varchar(5)    NOT NULL DEFAULT '',
    FIRMA          varchar(20)   NULL,
    ODDZIAL        varchar(5)    NULL,
    MPK            varchar(20)   NULL,
    ROLASYS        varchar(3)    NULL,
    KONTO_MAIL     varchar(5)    NULL,
    SEND_AS_USER   bit           NOT NULL DEFAULT 0,
    EMAIL          varchar(5000) NULL,
    DW             varchar(150)  NULL,
    UDW            varchar(150)  NULL,
    REPLY_TO       varchar(150)  NOT NULL DEFAULT '',
    SUBJECT        varchar(max)  NOT NULL DEFAULT '',
    MAIL_CONTENT   varchar(max)  NOT NULL DEFAULT ''
  );
  CREATE INDEX ACH ON dbo._send (ACH);
  CREATE INDEX DDOWOD ON dbo._send (DDOWOD);
  CREATE INDEX KIEDY ON dbo._send (KIEDY);
  CREATE INDEX [LOGIN] ON dbo._send ([LOGIN]);
  CREATE INDEX PRX ON dbo._send (PRX);
  CREATE INDEX REFNO ON dbo._send (REFNO);
  CREATE INDEX REFNO_GROPU ON dbo._send (REFNO_GROUP);
  CREATE INDEX REFNO_GROUP_REFNO_TEMPLATE ON dbo._send (REFNO_GROUP, REFNO_TEMPLATE);
  CREATE INDEX REFNO_TEMPLATE ON dbo._send (REFNO_TEMPLATE);
END;

-- The state of each _send row that the service has handled. Rows sent before a take-over have none.
CREATE TABLE dbo.outbox_message (
  id                int           NOT NULL CONSTRAINT PK_outbox_message PRIMARY KEY, -- ID_SEND
  kiedy             varchar(30)   NOT NULL, -- with fingerprint, tells a reused id from the row that had it before
  fingerprint       bigint        NOT NULL,
  state             varchar(1)    NOT NULL, -- N, R, Y, F, D, X or H
  ach               nvarchar(10)  NOT NULL, -- ACH as last seen or written
  owed              tinyint       NOT NULL, -- ACH and REPEAT are still to be written
  account           nvarchar(50)  NOT NULL,
  priority          tinyint       NOT NULL, -- 0 high, 1 normal, 2 low
  dueAt             bigint        NOT NULL, -- the next attempt; in Y, D, X and H, when it got there
  sinceAt           bigint        NOT NULL, -- first due: created, scheduled or requeued
  createdAt         bigint        NOT NULL,
  sendAt            bigint        NULL,
  expiresAt         bigint        NULL,
  lease             varchar(40)   NULL,
  leasedAt          bigint        NULL,
  attempts          int           NOT NULL,
  failures          int           NOT NULL, -- those that count against retry.limit
  events            int           NOT NULL, -- rows in outbox_event
  messageId         varchar(320)  NOT NULL,
  firstTriedAt      bigint        NULL,     -- the Date header
  sentAt            bigint        NULL,
  refusedAt         bigint        NULL,     -- when a sent message was found not to have reached someone
  lastError         nvarchar(max) NULL,
  recipients        nvarchar(max) NULL,     -- JSON: the fate of each address
  partial           tinyint       NOT NULL,
  bounced           tinyint       NOT NULL,
  possibleDuplicate tinyint       NOT NULL,
  acknowledged      tinyint       NOT NULL,
  exempt            tinyint       NOT NULL, -- a notice about mail, which the monitors pass over
  diverted          varchar(10)   NULL,     -- captured or redirected
  origin            nvarchar(120) NULL,     -- the API key's name; NULL for a row written directly
  format            varchar(4)    NULL,     -- html or text; NULL to judge by the content
  parts             int           NOT NULL, -- rows in outbox_part
  archived          tinyint       NOT NULL
);

-- Columns that are compared with those of _send take its collation, where that is not the database's.
DECLARE @default sysname = (SELECT collation_name FROM sys.columns WHERE object_id = OBJECT_ID(N'dbo.outbox_message') AND name = N'ach');
DECLARE @ofAch   sysname = (SELECT collation_name FROM sys.columns WHERE object_id = OBJECT_ID(N'dbo._send') AND name = N'ACH');
DECLARE @ofKonto sysname = (SELECT collation_name FROM sys.columns WHERE object_id = OBJECT_ID(N'dbo._send') AND name = N'KONTO_MAIL');
IF @ofAch <> @default EXEC (N'ALTER TABLE dbo.outbox_message DROP COLUMN ach;
  ALTER TABLE dbo.outbox_message ADD ach nvarchar(10) COLLATE ' + @ofAch + N' NOT NULL');
IF @ofKonto <> @default EXEC (N'ALTER TABLE dbo.outbox_message DROP COLUMN account;
  ALTER TABLE dbo.outbox_message ADD account nvarchar(50) COLLATE ' + @ofKonto + N' NOT NULL');

CREATE INDEX IX_outbox_message_queue ON dbo.outbox_message (state, account, priority, dueAt, id)
  INCLUDE (sinceAt, attempts, acknowledged, exempt, archived);
CREATE INDEX IX_outbox_message_open ON dbo.outbox_message (id) INCLUDE (state, archived)
  WHERE state <> 'Y' AND state <> 'X' AND archived = 0;
CREATE INDEX IX_outbox_message_owed ON dbo.outbox_message (id) INCLUDE (owed) WHERE owed = 1;
CREATE INDEX IX_outbox_message_refused ON dbo.outbox_message (refusedAt) WHERE refusedAt IS NOT NULL;

-- Each attempt and each operator's action.
CREATE TABLE dbo.outbox_event (
  sendId     int           NOT NULL,
  seq        int           NOT NULL,
  happenedAt bigint        NOT NULL,
  event      varchar(20)   NOT NULL,
  account    nvarchar(50)  NULL,
  actor      nvarchar(120) NULL,
  detail     nvarchar(max) NULL,
  CONSTRAINT PK_outbox_event PRIMARY KEY (sendId, seq)
);

-- Attachments, once for equal content.
CREATE TABLE dbo.outbox_blob (
  hash    varchar(64)    NOT NULL CONSTRAINT PK_outbox_blob PRIMARY KEY,
  content varbinary(max) NOT NULL
);

-- What _send has no room for: attachments, the text beside an HTML body, and text outside the code page.
CREATE TABLE dbo.outbox_part (
  sendId      int           NOT NULL,
  seq         int           NOT NULL,
  kind        varchar(20)   NOT NULL, -- attachment, alternative, or the name of a column
  content     nvarchar(max) NULL,
  columnHash  varchar(64)   NULL,     -- content counts only while the column still has this hash
  blobHash    varchar(64)   NULL,
  bytes       int           NULL,
  filename    nvarchar(600) NULL,
  contentType nvarchar(255) NULL,
  cid         nvarchar(255) NULL,
  CONSTRAINT PK_outbox_part PRIMARY KEY (sendId, seq)
);
CREATE INDEX IX_outbox_part_blob ON dbo.outbox_part (blobHash);

-- Idempotency keys and webhook tokens, as hashes.
CREATE TABLE dbo.outbox_key (
  keyHash  varchar(64)   NOT NULL CONSTRAINT PK_outbox_key PRIMARY KEY,
  bodyHash varchar(64)   NOT NULL,
  sendId   int           NOT NULL,
  answer   nvarchar(max) NULL
);
CREATE INDEX IX_outbox_key_message ON dbo.outbox_key (sendId);

-- Rows that the archive task moved out of _send. An id may recur if _send was ever truncated.
CREATE TABLE dbo.outbox_archive (
  ID_SEND        int            NOT NULL,
  ACH            varchar(1)     NULL,
  [REPEAT]       int            NULL,
  KIEDY          datetime       NULL,
  DDOWOD         date           NULL,
  [LOGIN]        nvarchar(50)   NULL,
  STAMP          varbinary(8)   NULL,
  REFNO          bigint         NULL,
  REFNO_GROUP    bigint         NULL,
  REFNO_TEMPLATE bigint         NULL,
  PRX            nvarchar(5)    NULL,
  FIRMA          nvarchar(20)   NULL,
  ODDZIAL        nvarchar(5)    NULL,
  MPK            nvarchar(20)   NULL,
  ROLASYS        nvarchar(3)    NULL,
  KONTO_MAIL     nvarchar(5)    NULL,
  SEND_AS_USER   bit            NULL,
  EMAIL          nvarchar(max)  NULL,
  DW             nvarchar(4000) NULL,
  UDW            nvarchar(4000) NULL,
  REPLY_TO       nvarchar(4000) NULL,
  SUBJECT        nvarchar(max)  NULL,
  MAIL_CONTENT   nvarchar(max)  NULL,
  purged         tinyint        NOT NULL DEFAULT 0
);
IF @ofAch <> @default EXEC (N'ALTER TABLE dbo.outbox_archive DROP COLUMN ACH;
  ALTER TABLE dbo.outbox_archive ADD ACH varchar(1) COLLATE ' + @ofAch + N' NULL');
CREATE CLUSTERED INDEX IX_outbox_archive_id ON dbo.outbox_archive (ID_SEND);
CREATE INDEX IX_outbox_archive_refno ON dbo.outbox_archive (REFNO);
CREATE INDEX IX_outbox_archive_group ON dbo.outbox_archive (REFNO_GROUP);
CREATE INDEX IX_outbox_archive_template ON dbo.outbox_archive (REFNO_TEMPLATE);
CREATE INDEX IX_outbox_archive_prx ON dbo.outbox_archive (PRX);
CREATE INDEX IX_outbox_archive_login ON dbo.outbox_archive ([LOGIN]);
CREATE INDEX IX_outbox_archive_ach ON dbo.outbox_archive (ACH);
CREATE INDEX IX_outbox_archive_kiedy ON dbo.outbox_archive (KIEDY) INCLUDE (purged);

-- What all instances share about a mail account. Hosts and secrets are never stored.
CREATE TABLE dbo.outbox_account (
  code     nvarchar(50)  NOT NULL CONSTRAINT PK_outbox_account PRIMARY KEY,
  standing nvarchar(max) NOT NULL -- JSON: pause, connections held, rate windows, totals
);

CREATE TABLE dbo.outbox_worker (
  id     varchar(40)   NOT NULL CONSTRAINT PK_outbox_worker PRIMARY KEY,
  host   nvarchar(300) NOT NULL,
  sends  tinyint       NOT NULL,
  seenAt bigint        NOT NULL
);

CREATE TABLE dbo.outbox_template (
  refnoTemplate bigint        NOT NULL,
  version       int           NOT NULL,
  subject       nvarchar(max) NOT NULL,
  html          nvarchar(max) NULL,
  plain         nvarchar(max) NULL,
  createdAt     bigint        NOT NULL,
  createdBy     nvarchar(120) NOT NULL,
  CONSTRAINT PK_outbox_template PRIMARY KEY (refnoTemplate, version)
);

-- Who a LOGIN is, for SEND_AS_USER. You may fill this table yourself.
CREATE TABLE dbo.outbox_user (
  login nvarchar(50)  NOT NULL CONSTRAINT PK_outbox_user PRIMARY KEY,
  name  nvarchar(200) NOT NULL,
  email nvarchar(254) NOT NULL
);

-- Schedules, and the monitors' rules.
CREATE TABLE dbo.outbox_schedule (
  kind     varchar(10)   NOT NULL, -- schedule or rule
  name     nvarchar(128) NOT NULL,
  cron     nvarchar(200) NOT NULL,
  enabled  tinyint       NOT NULL,
  settings nvarchar(max) NOT NULL, -- JSON
  sinceAt  bigint        NOT NULL, -- when it was enabled or its cron changed
  dueAt    bigint        NOT NULL,
  CONSTRAINT PK_outbox_schedule PRIMARY KEY (kind, name)
);

CREATE TABLE dbo.outbox_run (
  id        bigint IDENTITY(1, 1) NOT NULL CONSTRAINT PK_outbox_run PRIMARY KEY,
  source    nvarchar(128) NOT NULL,
  method    nvarchar(128) NOT NULL,
  param1    nvarchar(max) NULL,
  startedAt bigint        NOT NULL,
  endedAt   bigint        NULL,
  status    varchar(2)    NULL, -- OK or NG
  error     nvarchar(max) NULL,
  worker    varchar(40)   NULL  -- set for the service's own runs
);
CREATE INDEX IX_outbox_run_method ON dbo.outbox_run (method, startedAt) INCLUDE (status, endedAt);
CREATE INDEX IX_outbox_run_end ON dbo.outbox_run (endedAt, status);

-- Each evaluation of a rule, with the notice that it gave.
CREATE TABLE dbo.outbox_result (
  id          bigint IDENTITY(1, 1) NOT NULL CONSTRAINT PK_outbox_result PRIMARY KEY,
  code        varchar(20) NOT NULL,
  checkedAt   bigint      NOT NULL,
  total       int         NOT NULL,
  fingerprint varchar(64) NOT NULL,
  notified    tinyint     NOT NULL,
  reason      varchar(20) NOT NULL,
  sendId      int         NULL,
  alertId     bigint      NULL
);
CREATE INDEX IX_outbox_result_code ON dbo.outbox_result (code, id);

-- Posts to alerts.webhook that have not arrived yet.
CREATE TABLE dbo.outbox_alert (
  id       bigint IDENTITY(1, 1) NOT NULL CONSTRAINT PK_outbox_alert PRIMARY KEY,
  body     nvarchar(max) NOT NULL,
  dueAt    bigint        NOT NULL,
  failures int           NOT NULL
);

-- Every row of _send with its state, as the API shows it.
EXEC (N'CREATE VIEW dbo.outbox_mailqueue AS
SELECT s.ID_SEND,
  CASE WHEN m.state = ''R'' THEN ''R''
       WHEN m.state = ''Y'' AND (m.owed = 1 OR UPPER(s.ACH) = ''X'') THEN ''Y''
       WHEN m.owed = 1 AND UPPER(COALESCE(s.ACH, '''')) = m.ach THEN m.state
       WHEN s.ACH = ''1'' THEN ''Y''
       WHEN UPPER(s.ACH) = ''X'' THEN ''X''
       WHEN COALESCE(s.ACH, '''') <> ''0'' THEN ''H''
       WHEN m.ach = ''0'' AND (m.state IN (''F'', ''H'') OR (m.state = ''D'' AND s.[REPEAT] > 0)) THEN m.state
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

-- XACT_ABORT does not cover compile errors, which a view has if _send lacks a column.
IF OBJECT_ID(N'dbo.outbox_place') IS NULL OR OBJECT_ID(N'dbo.outbox_mailqueue') IS NULL
  THROW 50000, N'A view could not be created. Nothing was changed.', 1;

INSERT INTO dbo.outbox_meta (name, value) VALUES ('schema', N'1');

-- Only a _send made here may be sent from at once. Any other waits for `outbox migrate --take-over`.
IF @sendIsNew = 1 INSERT INTO dbo.outbox_meta (name, value) SELECT 'owner', place FROM dbo.outbox_place;

COMMIT TRANSACTION;

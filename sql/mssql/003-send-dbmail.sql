-- ERP Outbox, schema version 3: dbo.outbox_send_dbmail, which takes the place of msdb.dbo.sp_send_dbmail, and the notes
-- that tie an attachment to its row. docs/database-mail.md explains the procedure. The version changes only once it exists.

SET ANSI_NULLS, QUOTED_IDENTIFIER ON;
IF OBJECT_ID(N'dbo.outbox_send_dbmail') IS NOT NULL DROP PROCEDURE dbo.outbox_send_dbmail;
IF OBJECT_ID(N'dbo.outbox_attachment_note') IS NOT NULL DROP TRIGGER dbo.outbox_attachment_note;
IF OBJECT_ID(N'dbo.outbox_row_note') IS NOT NULL DROP VIEW dbo.outbox_row_note;
GO
-- _send may be truncated before the service has seen a row, and the next row then has the same id. So whatever is written
-- beside a row comes with a note of what that row was. Character 31 parts the fields.
CREATE VIEW dbo.outbox_row_note AS
SELECT ID_SEND, CONCAT(CONVERT(nvarchar(23), KIEDY, 121) COLLATE DATABASE_DEFAULT, NCHAR(31),
  COALESCE(REFNO, 0), NCHAR(31), COALESCE(REFNO_GROUP, 0), NCHAR(31),
  PRX, NCHAR(31), FIRMA, NCHAR(31), EMAIL, NCHAR(31), DW, NCHAR(31), UDW, NCHAR(31), CAST(SUBJECT AS nvarchar(max)), NCHAR(31),
  CAST(SUBSTRING(MAIL_CONTENT, 1, 1000) AS nvarchar(1000))) AS note
FROM dbo._send;
GO
CREATE TRIGGER dbo.outbox_attachment_note ON dbo.outbox_attachment AFTER INSERT AS
BEGIN
  SET NOCOUNT ON;
  INSERT INTO dbo.outbox_staged_text (ID_SEND, kind, content)
  SELECT i.ID_SEND, 'row', CONCAT(i.filename COLLATE DATABASE_DEFAULT, NCHAR(31), n.note COLLATE DATABASE_DEFAULT)
  FROM inserted AS i JOIN dbo.outbox_row_note AS n ON n.ID_SEND = i.ID_SEND;
END;
GO
-- Text parameters have no length, because SQL Server would cut a longer value without a word.
CREATE PROCEDURE dbo.outbox_send_dbmail
  @profile_name                sysname        = NULL,
  @recipients                  nvarchar(max)  = NULL,
  @copy_recipients             nvarchar(max)  = NULL,
  @blind_copy_recipients       nvarchar(max)  = NULL,
  @subject                     nvarchar(max)  = NULL,
  @body                        nvarchar(max)  = NULL,
  @body_format                 varchar(20)    = NULL,
  @importance                  varchar(20)    = 'NORMAL',
  @sensitivity                 varchar(20)    = 'NORMAL',
  @file_attachments            nvarchar(max)  = NULL,
  @query                       nvarchar(max)  = NULL,
  @execute_query_database      sysname        = NULL,
  @attach_query_result_as_file bit            = 0,
  @query_attachment_filename   nvarchar(260)  = NULL,
  @query_result_header         bit            = 1,
  @query_result_width          int            = 256,
  @query_result_separator      char(1)        = ' ',
  @exclude_query_output        bit            = 0,
  @append_query_error          bit            = 0,
  @query_no_truncate           bit            = 0,
  @query_result_no_padding     bit            = 0,
  @mailitem_id                 int            = NULL OUTPUT,
  @from_address                nvarchar(max)  = NULL,
  @reply_to                    nvarchar(max)  = NULL,
  @refno                       bigint         = 0,
  @refno_group                 bigint         = 0,
  @prx                         nvarchar(max)  = NULL,
  @firma                       nvarchar(max)  = NULL,
  @attachment                  varbinary(max) = NULL,
  @attachment_filename         nvarchar(max)  = NULL
AS
BEGIN
  SET NOCOUNT ON;
  SET @mailitem_id = NULL;
  SET @body_format = UPPER(LTRIM(RTRIM(COALESCE(@body_format, 'TEXT'))));
  SET @importance = UPPER(LTRIM(RTRIM(@importance)));
  SET @sensitivity = UPPER(LTRIM(RTRIM(@sensitivity)));
  SET @prx = LTRIM(RTRIM(@prx));
  SET @firma = NULLIF(LTRIM(RTRIM(@firma)), N'');

  -- A profile is in outbox_profile, or is an account's own code. Without one, the default account sends.
  DECLARE @account varchar(5) = (SELECT account FROM dbo.outbox_profile WHERE profile_name = @profile_name);
  IF @account IS NULL SET @account = (SELECT code FROM dbo.outbox_account WHERE code = UPPER(@profile_name));

  DECLARE @unsupported varchar(40) = CASE
    WHEN @query <> N''                     THEN '@query'
    WHEN @file_attachments <> N''          THEN '@file_attachments'
    WHEN @from_address <> N''              THEN '@from_address'
    WHEN @execute_query_database <> N''    THEN '@execute_query_database'
    WHEN @attach_query_result_as_file = 1  THEN '@attach_query_result_as_file'
    WHEN @query_attachment_filename <> N'' THEN '@query_attachment_filename'
    WHEN @query_result_header = 0          THEN '@query_result_header'
    WHEN @query_result_width <> 256        THEN '@query_result_width'
    WHEN @query_result_separator <> ' '    THEN '@query_result_separator'
    WHEN @append_query_error = 1           THEN '@append_query_error'
    WHEN @query_no_truncate = 1            THEN '@query_no_truncate'
    WHEN @query_result_no_padding = 1      THEN '@query_result_no_padding'
  END;

  -- The columns of _send count bytes.
  DECLARE @tooLong varchar(100) = CASE
    WHEN DATALENGTH(CAST(@recipients AS varchar(max))) > 5000           THEN '@recipients is longer than 5000 bytes.'
    WHEN DATALENGTH(CAST(@copy_recipients AS varchar(max))) > 150       THEN '@copy_recipients is longer than 150 bytes.'
    WHEN DATALENGTH(CAST(@blind_copy_recipients AS varchar(max))) > 150 THEN '@blind_copy_recipients is longer than 150 bytes.'
    WHEN DATALENGTH(CAST(@reply_to AS varchar(max))) > 150              THEN '@reply_to is longer than 150 bytes.'
    WHEN DATALENGTH(CAST(@prx AS varchar(max))) > 5                     THEN '@prx is longer than 5 bytes.'
    WHEN DATALENGTH(CAST(@firma AS varchar(max))) > 20                  THEN '@firma is longer than 20 bytes.'
    WHEN LEN(@subject) > 10000                                          THEN '@subject is longer than 10000 characters.'
    WHEN LEN(@attachment_filename) > 255                                THEN '@attachment_filename is longer than 255 characters.'
    WHEN COALESCE(LEN(@body), 0) + COALESCE(DATALENGTH(@attachment), 0) > 26214400
      THEN '@body and @attachment are larger than 25 MB together.'
  END;

  -- The codes below 100 are those of sp_send_dbmail.
  DECLARE @code int, @error nvarchar(600);
  SELECT TOP (1) @code = code, @error = error
  FROM (VALUES
    (1, 1, N'profile name is not valid. Add it to dbo.outbox_profile.',
      CASE WHEN @profile_name <> N'' AND @account IS NULL THEN 1 END),
    (2, 100, CONCAT(@unsupported, N' is not supported. Point the Database Mail profile at the SMTP listener of ERP Outbox, ',
      N'or use a report schedule. See docs/database-mail.md.'),
      CASE WHEN @unsupported IS NOT NULL THEN 1 END),
    (3, 2, N'@append_query_error cannot be NULL.', CASE WHEN @append_query_error IS NULL THEN 1 END),
    (4, 3, N'@attach_query_result_as_file cannot be NULL.', CASE WHEN @attach_query_result_as_file IS NULL THEN 1 END),
    (5, 4, N'@exclude_query_output cannot be NULL.', CASE WHEN @exclude_query_output IS NULL THEN 1 END),
    (6, 5, N'@query_result_header cannot be NULL.', CASE WHEN @query_result_header IS NULL THEN 1 END),
    (7, 6, N'@query_result_separator cannot be NULL.', CASE WHEN @query_result_separator IS NULL THEN 1 END),
    (8, 13, N'@body_format must be TEXT or HTML.', CASE WHEN @body_format NOT IN ('TEXT', 'HTML') THEN 1 END),
    (9, 15, N'@importance cannot be NULL.', CASE WHEN @importance IS NULL THEN 1 END),
    (10, 16, N'@importance must be LOW, NORMAL or HIGH.', CASE WHEN @importance NOT IN ('LOW', 'NORMAL', 'HIGH') THEN 1 END),
    (11, 17, N'@sensitivity cannot be NULL.', CASE WHEN @sensitivity IS NULL THEN 1 END),
    (12, 18, N'@sensitivity must be NORMAL, PERSONAL, PRIVATE or CONFIDENTIAL.',
      CASE WHEN @sensitivity NOT IN ('NORMAL', 'PERSONAL', 'PRIVATE', 'CONFIDENTIAL') THEN 1 END),
    (13, 19, N'Give at least one of @body, @subject and @attachment.',
      CASE WHEN @body IS NULL AND @subject IS NULL AND @attachment IS NULL THEN 1 END),
    (14, 20, N'Give at least one of @recipients, @copy_recipients and @blind_copy_recipients.',
      CASE WHEN CONCAT(@recipients, @copy_recipients, @blind_copy_recipients) = N'' THEN 1 END),
    (15, 101, @tooLong, CASE WHEN @tooLong IS NOT NULL THEN 1 END),
    (16, 102, N'Give @attachment and @attachment_filename together. One of them is NULL or empty.',
      CASE WHEN @attachment IS NULL AND @attachment_filename <> N'' THEN 1
           WHEN @attachment IS NOT NULL AND COALESCE(@attachment_filename, N'') = N'' THEN 1 END),
    (17, 103, N'@prx or @firma has characters that the code page of the database cannot hold.',
      CASE WHEN CAST(CONCAT(@prx, @firma) AS varbinary(100))
        <> CAST(CAST(CAST(CONCAT(@prx, @firma) AS varchar(50)) AS nvarchar(50)) AS varbinary(100)) THEN 1 END)
  ) AS checks (place, code, error, fails)
  WHERE fails = 1
  ORDER BY place;

  -- Not THROW, which would end the caller's batch.
  IF @code IS NOT NULL
  BEGIN
    RAISERROR (N'%s', 16, 1, @error);
    RETURN @code;
  END;

  IF COALESCE(@subject, N'') = N'' SET @subject = N'SQL Server Message';
  DECLARE @headers nvarchar(200) = CONCAT(
    CASE @importance WHEN 'LOW' THEN ',"Importance":"low","X-Priority":"5"' WHEN 'HIGH' THEN ',"Importance":"high","X-Priority":"1"' END,
    CASE @sensitivity WHEN 'PERSONAL' THEN ',"Sensitivity":"Personal"' WHEN 'PRIVATE' THEN ',"Sensitivity":"Private"'
      WHEN 'CONFIDENTIAL' THEN ',"Sensitivity":"Company-Confidential"' END);

  -- From here on, an error or a time-out undoes everything, so that no row is left without its text or file.
  SET XACT_ABORT ON;
  BEGIN TRANSACTION;

  INSERT INTO dbo._send (ACH, [REPEAT], KIEDY, EMAIL, DW, UDW, REPLY_TO, SUBJECT, MAIL_CONTENT, KONTO_MAIL, SEND_AS_USER,
    REFNO, REFNO_GROUP, REFNO_TEMPLATE, PRX, FIRMA)
  VALUES ('0', 0, GETDATE(), @recipients, @copy_recipients, @blind_copy_recipients, COALESCE(@reply_to, N''), @subject,
    COALESCE(@body, N''), @account, 0, COALESCE(@refno, 0), COALESCE(@refno_group, 0), 0, COALESCE(@prx, N''), @firma);
  DECLARE @id int = SCOPE_IDENTITY();

  -- What an earlier row with this id has left.
  DELETE FROM dbo.outbox_staged_text WHERE ID_SEND = @id;
  DELETE FROM dbo.outbox_attachment WHERE ID_SEND = @id;

  INSERT INTO dbo.outbox_staged_text (ID_SEND, kind, content)
  SELECT @id, kind, content
  FROM (VALUES
    ('EMAIL', @recipients), ('DW', @copy_recipients), ('UDW', @blind_copy_recipients), ('REPLY_TO', @reply_to),
    ('SUBJECT', @subject), ('MAIL_CONTENT', @body),
    ('format', CAST(LOWER(@body_format) AS nvarchar(max))),
    ('headers', CAST(CASE WHEN @headers <> N'' THEN CONCAT(N'{', SUBSTRING(@headers, 2, 200), N'}') END AS nvarchar(max)))
  ) AS texts (kind, content)
  WHERE content IS NOT NULL;

  INSERT INTO dbo.outbox_staged_text (ID_SEND, kind, content)
  SELECT @id, 'row', CONCAT(NCHAR(31), note) FROM dbo.outbox_row_note WHERE ID_SEND = @id;

  IF @attachment IS NOT NULL
    INSERT INTO dbo.outbox_attachment (ID_SEND, filename, content) VALUES (@id, @attachment_filename, @attachment);

  COMMIT TRANSACTION;

  SET @mailitem_id = @id;
  IF @exclude_query_output = 0 PRINT CONCAT('Mail (Id: ', @id, ') queued.');
  RETURN 0;
END;
GO
IF OBJECT_ID(N'dbo.outbox_send_dbmail') IS NOT NULL
  UPDATE dbo.outbox_meta SET value = N'3' WHERE name = 'schema' AND value = N'2';

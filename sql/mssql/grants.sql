-- The least rights that ERP Outbox needs to run. Migrating needs more, and is done under another login.
-- Afterwards:  ALTER ROLE outbox_service ADD MEMBER [the service's user];
-- Each task in the configuration also needs EXECUTE on its procedure or SELECT on what it reads, as does runLogView.

IF DATABASE_PRINCIPAL_ID(N'outbox_service') IS NULL CREATE ROLE outbox_service;

GRANT SELECT, INSERT, UPDATE ON dbo._send TO outbox_service;
-- Only the archive task deletes from _send. Leave this out if you do not schedule it.
GRANT DELETE ON dbo._send TO outbox_service;

GRANT SELECT ON dbo.outbox_place TO outbox_service;
GRANT SELECT, DELETE ON dbo.outbox_attachment TO outbox_service;
GRANT SELECT, DELETE ON dbo.outbox_staged_text TO outbox_service;
GRANT SELECT, UPDATE ON dbo.outbox_counter TO outbox_service;
GRANT SELECT, INSERT ON dbo.outbox_template TO outbox_service;
GRANT SELECT, INSERT ON dbo.outbox_template_file TO outbox_service;
GRANT SELECT, INSERT, UPDATE ON dbo.outbox_account TO outbox_service;
GRANT SELECT, INSERT, UPDATE ON dbo.outbox_cursor TO outbox_service;
GRANT SELECT, INSERT, DELETE ON dbo.outbox_blob TO outbox_service;
GRANT SELECT, INSERT, DELETE ON dbo.outbox_part TO outbox_service;
GRANT SELECT, INSERT, DELETE ON dbo.outbox_recipient TO outbox_service;
GRANT SELECT, INSERT, DELETE ON dbo.outbox_user TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_alert TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_archive TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_audit TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_event TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_feed TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_key TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_message TO outbox_service;
GRANT SELECT, INSERT, DELETE ON dbo.outbox_meta TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_result TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_run TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_schedule TO outbox_service;
GRANT SELECT, INSERT, UPDATE, DELETE ON dbo.outbox_suppression TO outbox_service;
GRANT SELECT, INSERT, DELETE ON dbo.outbox_worker TO outbox_service;

-- Whoever calls the procedure needs this role alone:  ALTER ROLE outbox_mailer ADD MEMBER [the job's user];
IF DATABASE_PRINCIPAL_ID(N'outbox_mailer') IS NULL CREATE ROLE outbox_mailer;
GRANT EXECUTE ON dbo.outbox_send_dbmail TO outbox_mailer;

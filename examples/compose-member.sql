-- Gives the service's login of compose.yaml the role that sql/mssql/grants.sql defines.
IF DATABASE_PRINCIPAL_ID(N'outbox') IS NULL CREATE USER outbox FOR LOGIN outbox;
ALTER ROLE outbox_service ADD MEMBER outbox;
GO

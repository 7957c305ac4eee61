-- The database and the service's login for compose.yaml. sqlcmd takes SQL_PASSWORD from the environment.
IF DB_ID(N'erp') IS NULL
BEGIN
  CREATE DATABASE erp COLLATE Polish_CI_AS;
  ALTER DATABASE erp SET READ_COMMITTED_SNAPSHOT ON;
END;
IF SUSER_ID(N'outbox') IS NULL CREATE LOGIN outbox WITH PASSWORD = N'$(SQL_PASSWORD)';
GO

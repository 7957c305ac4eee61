# A trial system: the API, two workers, SQL Server, Redis and Mailpit, reachable from this machine only.
#
#   export OUTBOX_API_KEY=$(openssl rand -hex 24) SQL_PASSWORD=Aa1-$(openssl rand -hex 16)
#   docker compose up --build
#
# The console is at http://127.0.0.1:8080, and the mail arrives at http://127.0.0.1:8025. Keep SQL_PASSWORD: the
# database's volume remembers it. Starting SQL Server's image accepts Microsoft's licence for the Developer edition.
name: erp-outbox

x-outbox: &outbox
  build: .
  # The container's certificate is self-signed.
  environment: &settings
    OUTBOX_DATABASE: Server=sqlserver;Database=erp;User Id=outbox;Password=${SQL_PASSWORD:?set SQL_PASSWORD};TrustServerCertificate=true
    OUTBOX_REDIS_URL: redis://redis:6379
    OUTBOX_SMTP_URL: smtp://mailpit:1025
    OUTBOX_FROM: ERP <erp@example.test>
    OUTBOX_API_KEY: ${OUTBOX_API_KEY:?set OUTBOX_API_KEY to 16 characters or more}
    OUTBOX_HOST: 0.0.0.0
  depends_on:
    grant: { condition: service_completed_successfully }
    redis: { condition: service_healthy }
    mailpit: { condition: service_started }
  restart: unless-stopped
  # Time to finish and record the sends under way.
  stop_grace_period: 6m

x-sqlcmd: &sqlcmd
  image: &sqlserver mcr.microsoft.com/mssql/server:2022-latest
  entrypoint: [/opt/mssql-tools18/bin/sqlcmd, -S, sqlserver, -U, sa, -C, -b]
  environment:
    SQLCMDPASSWORD: ${SQL_PASSWORD}
    SQL_PASSWORD: ${SQL_PASSWORD}
  volumes:
    - ./examples/compose-database.sql:/scripts/database.sql:ro
    - ./examples/compose-member.sql:/scripts/member.sql:ro
    - ./sql/mssql/grants.sql:/scripts/grants.sql:ro

services:
  api:
    <<: *outbox
    command: [serve, --role, api]
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *outbox
    command: [serve, --role, worker]
    deploy: { replicas: 2 }
    # The image's check asks the HTTP port, which a worker does not open.
    healthcheck: { disable: true }

  # These three run once, in this order, as a DBA would.
  create-database:
    <<: *sqlcmd
    command: [-i, /scripts/database.sql]
    depends_on:
      sqlserver: { condition: service_healthy }

  migrate:
    build: .
    command: [migrate]
    environment:
      <<: *settings
      OUTBOX_DATABASE: Server=sqlserver;Database=erp;User Id=sa;Password=${SQL_PASSWORD};TrustServerCertificate=true
    healthcheck: { disable: true }
    depends_on:
      create-database: { condition: service_completed_successfully }

  grant:
    <<: *sqlcmd
    command: [-d, erp, -i, "/scripts/grants.sql,/scripts/member.sql"]
    depends_on:
      migrate: { condition: service_completed_successfully }

  sqlserver:
    image: *sqlserver
    # The name is part of what tells this database from a restored copy, so it must outlive the container.
    hostname: sqlserver
    environment:
      ACCEPT_EULA: "Y"
      MSSQL_PID: Developer
      MSSQL_SA_PASSWORD: ${SQL_PASSWORD}
      SQLCMDPASSWORD: ${SQL_PASSWORD}
    ports: ["127.0.0.1:1433:1433"]
    volumes: ["sqlserver:/var/opt/mssql"]
    healthcheck:
      test: [CMD, /opt/mssql-tools18/bin/sqlcmd, -S, localhost, -U, sa, -C, -b, -Q, SELECT 1]
      interval: 5s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    # Jobs only wake the workers, so there is nothing to save.
    command: [redis-server, --maxmemory-policy, noeviction, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

  mailpit:
    image: axllent/mailpit
    ports: ["127.0.0.1:8025:8025"]
    restart: unless-stopped

volumes:
  sqlserver:

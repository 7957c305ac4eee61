name: SQL Server

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.version }}, ${{ matrix.collation }}, snapshot ${{ matrix.snapshot }}, ${{ matrix.language }}, Node ${{ matrix.node }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # Code pages 1250 and 950, with read-committed snapshot off and on.
        include:
          - { version: 2019, collation: Polish_CI_AS, snapshot: "OFF", language: us_english }
          - { version: 2022, collation: Polish_CI_AS, snapshot: "OFF", language: Polish }
          - { version: 2022, collation: Chinese_Taiwan_Stroke_CI_AS, snapshot: "ON", language: us_english }
    services:
      sqlserver:
        image: mcr.microsoft.com/mssql/server:${{ matrix.version }}-latest
        env:
          ACCEPT_EULA: "Y"
          MSSQL_SA_PASSWORD: Only-for-this-job-1
          SQLCMDPASSWORD: Only-for-this-job-1
          MSSQL_COLLATION: ${{ matrix.collation }}
          TZ: Europe/Warsaw
        ports: ["127.0.0.1:1433:1433"]
        options: >-
          --health-cmd "/opt/mssql-tools18/bin/sqlcmd -S localhost -U sa -C -b -Q 'SELECT 1'"
          --health-interval 5s --health-retries 30
    env:
      OUTBOX_TEST_MSSQL: Server=127.0.0.1,1433;User Id=sa;Password=Only-for-this-job-1;TrustServerCertificate=true
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 26, cache: npm }
      - uses: actions/setup-dotnet@v4
        with: { dotnet-version: 8.0.x }
      - run: sudo apt-get update && sudo apt-get install -y redis-server
      - run: npm ci
      - name: Set read-committed snapshot for every database that the tests create
        run: >-
          docker exec ${{ job.services.sqlserver.id }} /opt/mssql-tools18/bin/sqlcmd -S localhost -U sa -C -b
          -Q 'ALTER DATABASE model SET READ_COMMITTED_SNAPSHOT ${{ matrix.snapshot }}'
      - name: Set the language of the tests' login
        run: >-
          docker exec ${{ job.services.sqlserver.id }} /opt/mssql-tools18/bin/sqlcmd -S localhost -U sa -C -b
          -Q 'ALTER LOGIN sa WITH DEFAULT_LANGUAGE = ${{ matrix.language }}'
      - run: npm test

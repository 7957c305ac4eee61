import { describe, expect, test } from 'vitest';
import { readConnectionString } from '../../src/store/mssql/connection-string.js';

const LOGIN = 'Database=erp;User Id=outbox;Password=secret';
const BASE = `Server=db;${LOGIN}`;

describe('a connection string', () => {
  test.each([
    ['db', { server: 'db', port: 1433 }],
    ['tcp:db.example.test,14330', { server: 'db.example.test', port: 14330 }],
    ['db\\ERP', { server: 'db', port: undefined, options: { instanceName: 'ERP' } }],
    ['db\\\\ERP', { server: 'db', options: { instanceName: 'ERP' } }],
    ['db\\ERP, 1500', { server: 'db', port: 1500, options: { instanceName: undefined } }],
    ['.\\SQLEXPRESS', { server: 'localhost', options: { instanceName: 'SQLEXPRESS' } }],
    ['(local)', { server: 'localhost', port: 1433 }],
    ['::1,1500', { server: '::1', port: 1500 }],
  ])('finds the server in %s', (server, expected) => {
    expect(readConnectionString(`Server=${server};${LOGIN}`)).toMatchObject(expected);
  });

  test('is read as pasted from a .NET configuration file', () => {
    const pasted = String.raw`"Data Source=ERP01\PROD; Initial Catalog=Firma 2027;Persist Security Info=True;UID=CORP\outbox;pwd='a;b=c''d';MultipleActiveResultSets=True;Integrated Security=False;App=EntityFramework;"`;
    expect(readConnectionString(pasted)).toMatchObject({
      server: 'ERP01',
      database: 'Firma 2027',
      domain: 'CORP',
      user: 'outbox',
      password: "a;b=c'd",
      options: { instanceName: 'PROD', appName: 'EntityFramework' },
    });
  });

  test('encrypts and verifies unless it says otherwise', () => {
    expect(readConnectionString(BASE).options).toMatchObject({ encrypt: true, trustServerCertificate: false });
  });

  test.each([
    ['Encrypt=Optional', { options: { encrypt: false } }],
    ['Encrypt=Strict', { options: { encrypt: 'strict' } }],
    ['Trust Server Certificate=yes', { options: { trustServerCertificate: true } }],
    ['HostNameInCertificate=sql.example.test', { options: { serverName: 'sql.example.test' } }],
    ['MultiSubnetFailover=True', { options: { multiSubnetFailover: true } }],
    ['Connection Timeout=20;Command Timeout=90', { connectionTimeout: 20_000, requestTimeout: 90_000 }],
    ['Max Pool Size=4', { pool: { max: 4 } }],
    ['Current Language=British English', { options: { language: 'British' } }],
    ['', { connectionTimeout: 30_000, options: { language: null, dateFormat: null, datefirst: null } }],
    ['Packet Size=8192;Current Language=Polish', { options: { packetSize: 8192, language: 'Polish' } }],
    [
      'Authentication=Active Directory Service Principal;Tenant Id=t',
      { authentication: { options: { clientId: 'outbox', clientSecret: 'secret', tenantId: 't' } } },
    ],
    ['Authentication=Active Directory Managed Identity', { authentication: { type: 'azure-active-directory-msi-vm' } }],
  ])('honours %s', (setting, expected) => {
    expect(readConnectionString(`${BASE};${setting}`)).toMatchObject(expected);
  });

  test.each([
    [`${BASE};Integrated Security=SSPI`, /Integrated Security is not supported.*DOMAIN\\user/],
    [`${BASE};Trusted_Connection=yes`, /Integrated Security is not supported/],
    [`${BASE};Authentication=Active Directory Interactive`, /Active Directory Interactive is not supported/],
    [`${BASE};Failover Partner=other`, /"failover partner" is not supported/i],
    [`${BASE};Column Encryption Setting=Enabled`, /"column encryption setting" is not supported/i],
    [`Provider=SQLOLEDB;${BASE}`, /"provider" is not supported/i],
    [`${BASE};ApplicationIntent=ReadOnly`, /ApplicationIntent must be ReadWrite/],
    [`${BASE};Encrypt=maybe`, /Encrypt must be true or false/],
    [`${BASE};Connect Timeout=soon`, /Connect Timeout must be a whole number/],
    [`Server=db:1433;${LOGIN}`, /host,port/],
    [`Server=db,70000;${LOGIN}`, /port/],
    [`Server=(localdb)\\MSSQLLocalDB;${LOGIN}`, /TCP/],
    [`Server=np:\\\\db\\pipe\\sql\\query;${LOGIN}`, /TCP/],
    [LOGIN, /Server must be/],
    ['Server=db;User Id=outbox;Password=secret', /needs Database/],
    ['Server=db;Database=erp', /needs User Id and Password/],
  ])('refuses %s by name', (text, reason) => {
    expect(() => readConnectionString(text)).toThrow(reason);
  });

  test.each([
    `${BASE};hunter2=x`,
    `${BASE};hunter;Encrypt=true`,
    `${BASE};hunter=x`,
    'mssql://outbox:hunter@db/erp?encrypt=true',
  ])('is refused without quoting what may be part of a password: %s', (text) => {
    expect(() => readConnectionString(text)).toThrow(/^(?!.*(hunter|secret)).*OUTBOX_DATABASE/);
  });
});

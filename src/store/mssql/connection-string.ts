import { parse } from '@tediousjs/connection-string';
import type { config as MssqlConfig } from 'mssql';
import { SetupError } from '../../errors.js';
import { SECOND } from '../../time.js';

const wrong = (cause: string): SetupError => new SetupError(`Wrong configuration: OUTBOX_DATABASE: ${cause}`);

/** ADO.NET's keywords and their synonyms, in lower case and without spaces. */
const KEYWORDS = {
  server: ['server', 'datasource', 'address', 'addr', 'networkaddress'],
  database: ['database', 'initialcatalog'],
  user: ['userid', 'uid', 'user'],
  password: ['password', 'pwd'],
  encrypt: ['encrypt'],
  trust: ['trustservercertificate'],
  certificateName: ['hostnameincertificate'],
  integrated: ['integratedsecurity', 'trusted_connection'],
  authentication: ['authentication'],
  tenant: ['tenantid'],
  connectTimeout: ['connecttimeout', 'connectiontimeout', 'timeout'],
  commandTimeout: ['commandtimeout'],
  application: ['applicationname', 'app'],
  workstation: ['workstationid', 'wsid'],
  intent: ['applicationintent'],
  multiSubnet: ['multisubnetfailover'],
  packetSize: ['packetsize'],
  language: ['currentlanguage', 'language'],
  maxPool: ['maxpoolsize'],
} as const;

/** These steer only .NET's own client, and change nothing about where or how safely the service connects. */
const WITHOUT_EFFECT = [
  'persistsecurityinfo',
  'multipleactiveresultsets',
  'pooling',
  'minpoolsize',
  'enlist',
  'asynchronousprocessing',
  'connectretrycount',
  'connectretryinterval',
];

/** Known to ADO.NET, ODBC or OLE DB. Only these are quoted in a refusal: any other may be the rest of a password. */
const UNSUPPORTED =
  /^(provider|driver|dsn|metadata|port|failover_?partner(spn)?|net(work(library)?)?|attachdbfilename|extendedproperties|initialfilename|userinstance|columnencryptionsetting|enclaveattestationurl|attestationprotocol|servercertificate|serverspn|replication|contextconnection|transactionbinding|typesystemversion|loadbalancetimeout|connection(lifetime|reset)|poolblockingperiod|ipaddresspreference|transparentnetworkipresolution)$/;

type Settings = Partial<Record<keyof typeof KEYWORDS, string>>;

function readSettings(text: string): Settings {
  const settings: Settings = {};
  let entries: [string, string][];
  try {
    entries = [...parse(text.replace(/^"(.*)"$/s, '$1')).entries()];
  } catch {
    throw wrong('is not a connection string such as Server=host;Database=erp;User Id=outbox;Password=...');
  }
  for (const [place, [keyword, value]] of entries.entries()) {
    const plain = keyword.toLowerCase().replaceAll(' ', '');
    const name = (Object.keys(KEYWORDS) as (keyof Settings)[]).find((key) =>
      (KEYWORDS[key] as readonly string[]).includes(plain),
    );
    if (name) settings[name] = value;
    else if (!WITHOUT_EFFECT.includes(plain)) {
      throw wrong(
        UNSUPPORTED.test(plain)
          ? `the setting "${keyword}" is not supported; remove it`
          : `setting number ${place + 1} is unknown; check its spelling, and quote a value that holds a semicolon`,
      );
    }
  }
  return settings;
}

function flag(name: string, value: string | undefined, absent: boolean): boolean {
  if (!value) return absent;
  if (/^(true|yes|sspi|mandatory)$/i.test(value)) return true;
  if (/^(false|no|optional)$/i.test(value)) return false;
  throw wrong(`${name} must be true or false`);
}

function whole(name: string, value: string | undefined): number | undefined {
  if (value && !/^\d+$/.test(value)) throw wrong(`${name} must be a whole number`);
  return value ? Number(value) : undefined;
}

function serverOf(text = ''): { server: string; port?: number; instanceName?: string } {
  if (/^(np|lpc|admin):|^\(localdb\)/i.test(text))
    throw wrong('Server must be reached over TCP; named pipes, shared memory and LocalDB are not supported');
  const [, host, instanceName, port] =
    /^(?:tcp:)?\s*([^\\,]+?)\s*(?:\\+([^\\,]+?))?\s*(?:,\s*(\d+))?$/i.exec(text) ?? [];
  if (!host || /^[^:]+:\d+$/.test(host)) throw wrong('Server must be host, host,port or host\\instance');
  if (port && (Number(port) < 1 || Number(port) > 65535)) throw wrong('Server has a port outside 1 to 65535');
  const server = /^(\.|\(local\))$/i.test(host) ? 'localhost' : host;
  // As in ADO.NET, a port wins over an instance name, which only serves to look the port up.
  return port || !instanceName ? { server, port: Number(port ?? 1433) } : { server, instanceName };
}

function loginOf({
  authentication = 'SqlPassword',
  integrated,
  user,
  password,
  tenant,
}: Settings): Partial<MssqlConfig> {
  if (flag('Integrated Security', integrated, false)) {
    throw wrong('Integrated Security is not supported; for a Windows login give User Id=DOMAIN\\user and Password');
  }
  const mode = authentication.toLowerCase().replaceAll(' ', '');
  if (mode === 'activedirectorydefault' || mode === 'activedirectorymanagedidentity' || mode === 'activedirectorymsi') {
    const type = mode === 'activedirectorydefault' ? 'azure-active-directory-default' : 'azure-active-directory-msi-vm';
    return { authentication: { type, options: { clientId: user } } };
  }
  if (mode !== 'sqlpassword' && mode !== 'activedirectoryserviceprincipal')
    throw wrong(`Authentication=${authentication} is not supported`);
  if (!user || password === undefined) throw wrong('needs User Id and Password');
  if (mode === 'sqlpassword') {
    const [, domain, name] = /^(.+?)\\+(.+)$/.exec(user) ?? [];
    return domain ? { domain, user: name, password } : { user, password };
  }
  if (!tenant) throw wrong('a service principal needs Tenant Id');
  return {
    authentication: {
      type: 'azure-active-directory-service-principal-secret',
      options: { clientId: user, clientSecret: password, tenantId: tenant },
    },
  };
}

/** The driver puts the language into SQL unquoted, so a name with a space goes by the server's other name for it. */
function languageOf(typed: string | undefined): string | null {
  if (!typed) return null;
  const otherNames: Record<string, string> = {
    'british english': 'British',
    'português (brasil)': 'Brazilian',
    'traditional chinese': '繁體中文',
    'simplified chinese': '简体中文',
  };
  const name = otherNames[typed.toLowerCase()] ?? typed;
  if (!/^[\p{L}_]+$/u.test(name)) throw wrong('Current Language must be a name or alias from sys.syslanguages');
  return name;
}

/** mssql's own reader drops settings in silence. Here each one is honoured or refused by name. */
export function readConnectionString(text: string): MssqlConfig {
  const settings = readSettings(text);
  const { server, port, instanceName } = serverOf(settings.server);
  if (!settings.database) throw wrong('needs Database');
  if (settings.intent && !/^readwrite$/i.test(settings.intent))
    throw wrong('ApplicationIntent must be ReadWrite: the service writes');
  const strict = /^strict$/i.test(settings.encrypt ?? '');
  return {
    server,
    port,
    database: settings.database,
    ...loginOf(settings),
    connectionTimeout: (whole('Connect Timeout', settings.connectTimeout) || 30) * SECOND,
    requestTimeout: (whole('Command Timeout', settings.commandTimeout) ?? 30) * SECOND,
    pool: { max: whole('Max Pool Size', settings.maxPool) || 10 },
    options: {
      instanceName,
      encrypt: strict ? 'strict' : flag('Encrypt', settings.encrypt, true),
      trustServerCertificate: flag('TrustServerCertificate', settings.trust, false),
      serverName: settings.certificateName,
      multiSubnetFailover: flag('MultiSubnetFailover', settings.multiSubnet, false),
      packetSize: whole('Packet Size', settings.packetSize),
      // The driver's defaults would make every session US English, and 01.02.2027 the 2nd of January in a task or trigger.
      ...({ language: languageOf(settings.language), dateFormat: null, datefirst: null } as object),
      appName: settings.application ?? 'ERP Outbox',
      workstationId: settings.workstation,
    },
  };
}

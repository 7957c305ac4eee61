import { createPrivateKey, type KeyObject } from 'node:crypto';
import { join } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { Limits, RateWindow } from '../domain/limits.js';
import { invalid } from '../errors.js';
import type { Address } from '../mail/addresses.js';
import type { DkimKey, SmtpSettings, TransportSettings } from '../mail/transports/transport.js';
import { SECOND } from '../time.js';
import type { AccountEntry, SmtpEntry } from './schema.js';
import { isLoopback, oneAddress, pemOf, protectedUrl, urlOf } from './values.js';

export interface Account extends Limits {
  code: string;
  from: Address;
  transport: TransportSettings;

  /** The largest message that its server takes, as encoded. */
  maxMegabytes?: number;
  sendAs: boolean;
  fallback?: string;
  dkim?: DkimKey;
}

const MAILGUN_MEGABYTES = 25;

/** Or an address in brackets, which RFC 5321 allows in a greeting. */
const HOST_NAME = /^([a-z\d_-]+(\.[a-z\d_-]+)*|\[[\w.:]+\])$/i;

export const domainOf = ({ address }: Address): string => address.slice(address.lastIndexOf('@') + 1);

interface Folders {
  config: string;
  data: string;
}

/** Only ASCII letters are folded, as SQLite's upper() does. */
export const accountCode = (typed: string): string => typed.trim().replace(/[a-z]/g, (letter) => letter.toUpperCase());

export function smtpFromUrl(text: string): SmtpEntry {
  const url = urlOf('OUTBOX_SMTP_URL', text, ['smtp', 'smtps']);
  const tls = url.protocol === 'smtps:' ? 'implicit' : undefined;
  if (url.hash || url.pathname.length > 1 || !['', '?tls=none', '?tls=starttls'].includes(url.search)) {
    throw invalid(
      'OUTBOX_SMTP_URL',
      'takes only ?tls=none or ?tls=starttls after the port; percent-encode any # / ? in a password',
    );
  }
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || undefined,
    user: percentDecode(url.username) || undefined,
    password: percentDecode(url.password) || undefined,
    tls: tls ?? (url.searchParams.get('tls') as SmtpEntry['tls'] | null) ?? undefined,
  };
}

function oauth2Of(path: string, entry: NonNullable<SmtpEntry['oauth2']>): SmtpSettings['oauth2'] {
  if (!entry.tenantId && !entry.tokenUrl) throw invalid(path, 'needs tenantId or tokenUrl');
  const microsoft = `https://login.microsoftonline.com/${entry.tenantId}/oauth2/v2.0/token`;
  return {
    clientId: entry.clientId,
    clientSecret: entry.clientSecret,
    tokenUrl: protectedUrl(`${path}.tokenUrl`, entry.tokenUrl ?? microsoft),
    scope: entry.scope ?? 'https://outlook.office365.com/.default',
  };
}

function smtpOf(path: string, entry: SmtpEntry, from: Address, folders: Folders): SmtpSettings {
  const { host, user, password, oauth2 } = entry;
  if (/[\s/@]|^[^:]*:\d+$/.test(host))
    throw invalid(`${path}.host`, 'must be a host name alone; the port goes in port');
  if (password && oauth2) throw invalid(path, 'takes password or oauth2, not both');
  if (!user && (password || oauth2)) throw invalid(`${path}.user`, 'is required with a password or oauth2');
  if (user && !password && !oauth2)
    throw invalid(`${path}.password`, 'is required with a user, unless oauth2 is given');
  for (const key of ['name', 'servername'] as const)
    if (!HOST_NAME.test(entry[key] ?? 'unset'))
      throw invalid(`${path}.${key}`, 'must be a host name such as erp.example.com');
  const port = entry.port ?? (entry.tls === 'implicit' ? 465 : user ? 587 : 25);
  const mustProtect = Boolean(entry.ca || (user && !isLoopback(host)));
  return {
    kind: 'smtp',
    host,
    port,
    name: entry.name ?? domainOf(from),
    servername: entry.servername,
    user,
    password,
    tls: entry.tls ?? (port === 465 ? 'implicit' : mustProtect ? 'starttls' : 'if-offered'),
    ca: entry.ca && pemOf(`${path}.ca`, entry.ca, folders.config),
    oauth2: oauth2 && oauth2Of(`${path}.oauth2`, oauth2),
  };
}

function transportOf(
  path: string,
  { smtp, mailgun, capture }: AccountEntry,
  from: Address,
  folders: Folders,
): TransportSettings {
  if ([smtp, mailgun, capture].filter(Boolean).length !== 1)
    throw invalid(path, 'needs exactly one of smtp, mailgun and capture');
  if (smtp) return smtpOf(`${path}.smtp`, smtp, from, folders);
  if (!mailgun) return { kind: 'capture', folder: join(folders.data, 'mail') };
  const url = protectedUrl(`${path}.mailgun.url`, mailgun.url ?? 'https://api.mailgun.net');
  return { kind: 'mailgun', ...mailgun, url: url.replace(/\/v3$/, '') };
}

function rateOf(path: string, entries: AccountEntry['rate'] = []): RateWindow[] {
  return entries.flatMap((entry, index) => {
    if (!entry.messages && !entry.recipients) throw invalid(`${path}[${index}]`, 'needs messages or recipients');
    return (['messages', 'recipients'] as const).flatMap((unit) => {
      const limit = entry[unit];
      return limit ? [{ unit, limit, span: entry.perSeconds * SECOND }] : [];
    });
  });
}

function dkimOf(path: string, entry: DkimKey, folders: Folders): DkimKey {
  const privateKey = pemOf(path, entry.privateKey, folders.config);
  let key: KeyObject;
  try {
    key = createPrivateKey(privateKey);
  } catch {
    // The signer would skip a key that it cannot use, and mail would go out unsigned.
    throw invalid(path, 'is not an unencrypted private key');
  }
  // The signer knows only rsa-sha256, and RFC 8301 forbids verifiers to accept a shorter key.
  if (key.asymmetricKeyType !== 'rsa')
    throw invalid(path, `must be an RSA key, and this one is ${key.asymmetricKeyType}`);
  if ((key.asymmetricKeyDetails?.modulusLength ?? 0) < 1024) throw invalid(path, 'must have 1024 bits or more');
  return { ...entry, privateKey };
}

export function readAccounts(entries: Record<string, AccountEntry>, folders: Folders): Map<string, Account> {
  const accounts = new Map<string, Account>();
  const codes = Object.keys(entries).map(accountCode);
  for (const [typed, entry] of Object.entries(entries)) {
    const path = `accounts.${typed}`;
    const code = accountCode(typed);
    const fallback = entry.fallback && accountCode(entry.fallback);
    if (!/^[!-~]{1,5}$/.test(code))
      throw invalid(path, 'an account code has 1 to 5 ASCII characters, to fit KONTO_MAIL');
    if (accounts.has(code)) throw invalid(path, 'is given twice; letter case does not tell accounts apart');
    if (fallback && (fallback === code || !codes.includes(fallback)))
      throw invalid(`${path}.fallback`, 'must name another account');
    const from = oneAddress(`${path}.from`, entry.from);
    accounts.set(code, {
      code,
      from,
      transport: transportOf(path, entry, from, folders),
      connections: entry.connections ?? 3,
      rate: rateOf(`${path}.rate`, entry.rate),
      maxMegabytes: entry.maxMegabytes ?? (entry.mailgun && MAILGUN_MEGABYTES),
      sendAs: entry.sendAs ?? false,
      fallback,
      dkim: entry.dkim && dkimOf(`${path}.dkim.privateKey`, entry.dkim, folders),
    });
  }
  return accounts;
}

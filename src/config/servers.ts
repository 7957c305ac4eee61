// How to reach a mail server, for sending and for reading bounces.
import { unescape as percentDecode } from 'node:querystring';
import { invalid } from '../errors.js';
import type { MailboxSettings } from '../mail/mailbox.js';
import type { ServerSettings, SmtpSettings } from '../mail/transports/transport.js';
import type { ImapEntry, SmtpEntry } from './schema.js';
import { isLoopback, pemOf, protectedUrl, urlOf } from './values.js';

/** Or an address in brackets, which RFC 5321 allows in a greeting. */
const HOST_NAME = /^([a-z\d_-]+(\.[a-z\d_-]+)*|\[[\w.:]+\])$/i;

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

/** `implicitPort` is the protocol's port for TLS from the first byte. */
function serverOf(path: string, entry: SmtpEntry, port: number, implicitPort: number, folder: string): ServerSettings {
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

  const mustProtect = Boolean(entry.ca || (user && !isLoopback(host)));
  return {
    host,
    port,
    servername: entry.servername,
    user,
    password,
    tls: entry.tls ?? (port === implicitPort ? 'implicit' : mustProtect ? 'starttls' : 'if-offered'),
    ca: entry.ca && pemOf(`${path}.ca`, entry.ca, folder),
    oauth2: oauth2 && oauth2Of(`${path}.oauth2`, oauth2),
  };
}

/** `name` is what the service greets with, unless the entry has its own. */
export function smtpOf(path: string, entry: SmtpEntry, name: string, folder: string): SmtpSettings {
  const port = entry.port ?? (entry.tls === 'implicit' ? 465 : entry.user ? 587 : 25);
  return { kind: 'smtp', name: entry.name ?? name, ...serverOf(path, entry, port, 465, folder) };
}

export function imapOf(path: string, entry: ImapEntry, folder: string): MailboxSettings {
  const port = entry.port ?? ((entry.tls ?? 'implicit') === 'implicit' ? 993 : 143);
  return { ...serverOf(path, entry, port, 993, folder), user: entry.user, folder: entry.folder ?? 'INBOX' };
}

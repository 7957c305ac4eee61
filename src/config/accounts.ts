import { createPrivateKey, type KeyObject } from 'node:crypto';
import { join } from 'node:path';
import type { Limits, RateWindow } from '../domain/limits.js';
import { invalid } from '../errors.js';
import type { Address } from '../mail/addresses.js';
import type { MailboxSettings } from '../mail/mailbox.js';
import type { DkimKey, TransportSettings } from '../mail/transports/transport.js';
import { SECOND } from '../time.js';
import type { AccountEntry } from './schema.js';
import { imapOf, smtpOf } from './servers.js';
import { oneAddress, pemOf, protectedUrl } from './values.js';

export interface Account extends Limits {
  code: string;
  from: Address;
  transport: TransportSettings;

  /** The largest message that its server takes, as encoded. */
  maxMegabytes?: number;
  sendAs: boolean;
  fallback?: string;
  dkim?: DkimKey;
  bounces?: { mailbox: MailboxSettings; poll: number };
}

const MAILGUN_MEGABYTES = 25;

export const domainOf = ({ address }: Address): string => address.slice(address.lastIndexOf('@') + 1);

interface Folders {
  config: string;
  data: string;
}

/** Only ASCII letters are folded, as SQLite's upper() does. */
export const accountCode = (typed: string): string => typed.trim().replace(/[a-z]/g, (letter) => letter.toUpperCase());

function transportOf(
  path: string,
  { smtp, mailgun, capture }: AccountEntry,
  from: Address,
  folders: Folders,
): TransportSettings {
  if ([smtp, mailgun, capture].filter(Boolean).length !== 1)
    throw invalid(path, 'needs exactly one of smtp, mailgun and capture');
  if (smtp) return smtpOf(`${path}.smtp`, smtp, domainOf(from), folders.config);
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
      bounces: entry.bounces && {
        mailbox: imapOf(`${path}.bounces.imap`, entry.bounces.imap, folders.config),
        poll: Math.ceil((entry.bounces.pollSeconds ?? 60) * SECOND),
      },
    });
  }
  return accounts;
}

// Reads a mailbox over IMAP. People may use it too, so it is opened read-only, and nothing is marked as seen.

import { ImapFlow } from 'imapflow';
import { quote } from '../text.js';
import { SECOND } from '../time.js';
import { fetchToken } from './transports/oauth2.js';
import type { ServerSettings } from './transports/transport.js';

export interface MailboxSettings extends ServerSettings {
  user: string;
  folder: string;
}

export interface Letter {
  uid: number;
  receivedAt: number;
  /** Its first bytes. */
  start: Buffer;
}

export interface OpenMailbox {
  /** While this stays the same, so does each letter's uid. */
  uidValidity: string;
  highestUid: number;
  /** In ascending order. */
  findUids(after: number, receivedSince: Date): Promise<number[]>;
  /** The first `length` bytes of each of these letters that is still there. */
  read(uids: number[], part: 'header' | 'whole', length: number): Promise<Letter[]>;
}

const PATIENCE = 30 * SECOND;

async function clientFor({
  host,
  port,
  servername,
  tls,
  ca,
  user,
  password,
  oauth2,
}: MailboxSettings): Promise<ImapFlow> {
  const client = new ImapFlow({
    host,
    port,
    servername,
    secure: tls === 'implicit',
    doSTARTTLS: { starttls: true, none: false, implicit: undefined, 'if-offered': undefined }[tls],
    tls: { ca },
    auth: oauth2 ? { user, accessToken: (await fetchToken(oauth2)).token } : { user, pass: password },
    logger: false,
    disableAutoIdle: true,
    connectionTimeout: PATIENCE,
    socketTimeout: PATIENCE,
    // For a server that sends more than it was asked for.
    maxLiteralSize: 1024 * 1024,
  });
  // The command under way fails too.
  return client.on('error', () => {});
}

async function open(client: ImapFlow, folder: string): Promise<OpenMailbox> {
  await client.connect();
  const { uidValidity, uidNext, exists } = await client.mailboxOpen(folder, { readOnly: true });
  return {
    uidValidity: String(uidValidity),
    highestUid: (uidNext ?? 1) - 1,
    async findUids(after, since) {
      const uids = exists ? await client.search({ uid: `${after + 1}:*`, since }, { uid: true }) : [];
      if (!uids) throw new Error('The server refused the search');
      // A range that ends in * always includes the newest letter.
      return uids.filter((uid) => uid > after).sort((a, b) => a - b);
    },
    async read(uids, part, maxLength) {
      const wanted = part === 'whole' ? { source: { maxLength } } : { bodyParts: [{ key: 'HEADER', maxLength }] };
      const found = await client.fetchAll(uids, { uid: true, internalDate: true, ...wanted }, { uid: true });
      // A closed connection gives an empty answer, which must not pass for letters that were deleted.
      if (!client.usable) throw new Error('The connection was closed');
      return found.flatMap(({ uid, internalDate = new Date(), source, headers, bodyParts }) => {
        const start = source ?? headers ?? bodyParts?.get('header');
        return start ? { uid, receivedAt: new Date(internalDate).getTime(), start } : [];
      });
    },
  };
}

/** The server's own words, where the library would say only "Command failed". */
function inServersWords(error: unknown, { folder }: MailboxSettings): unknown {
  const { responseText, authenticationFailed, mailboxMissing } = error as Record<string, unknown>;
  if (mailboxMissing) return new Error(`There is no folder ${quote(folder)}`);
  if (typeof responseText !== 'string') return error;
  return new Error(`${authenticationFailed ? 'The login was refused: ' : ''}${responseText}`);
}

export async function withMailbox<T>(
  settings: MailboxSettings,
  work: (mailbox: OpenMailbox) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const client = await clientFor(settings);
  const close = (): void => client.close();
  signal?.addEventListener('abort', close);
  try {
    const result = await work(await open(client, settings.folder));
    await client.logout().catch(() => {});
    return result;
  } catch (error) {
    throw inServersWords(error, settings);
  } finally {
    signal?.removeEventListener('abort', close);
    close();
  }
}

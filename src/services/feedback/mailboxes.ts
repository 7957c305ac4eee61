// Reads bounces from the mailboxes that accounts name.

import type { Account } from '../../config/accounts.js';
import type { Config } from '../../config/config.js';
import { reasonOf, StoreUnavailable } from '../../errors.js';
import { mayBeReport, readReport } from '../../mail/bounces/report.js';
import { type Letter, type OpenMailbox, withMailbox } from '../../mail/mailbox.js';
import { readCursor } from '../../store/cursors.js';
import { insertKeys, readKeys } from '../../store/keys.js';
import { chunks } from '../../store/lists.js';
import type { Session } from '../../store/store.js';
import { oneLine, sha256, shorten, withoutAddresses } from '../../text.js';
import { DAY } from '../../time.js';
import type { Needs } from '../core.js';
import { createCursor, holdCursor, readProgress } from '../cursors.js';
import { type Heard, noteHeard, readQuoted } from './hearing.js';

/** Older letters are not read, at the first look or after the server has numbered its letters anew. */
const LOOK_BACK = 30 * DAY;
const LETTERS_A_STEP = 200;
const REPORTS_A_READ = 20;
/** A report names the recipients and quotes the original's headers before any attachment of the original. */
const BYTES = { header: 64 * 1024, whole: 256 * 1024 };

export interface MailboxProgress {
  /** Which mailbox and numbering `uid` belongs to. */
  numbering?: string;
  uid: number;
  /** Why the last look failed. */
  failure?: string;
}

const cursorOf = ({ code }: Account): string => `mailbox ${code}`;

export const accountsWithMailbox = ({ accounts }: Config): Account[] =>
  [...accounts.values()].filter(({ bounces }) => bounces);

export const readMailboxProgress = (session: Session, account: Account): Promise<MailboxProgress | undefined> =>
  readProgress(session, cursorOf(account));

export async function registerMailboxes({ config, store }: Needs<'config' | 'store'>): Promise<void> {
  await store.change(async (batch) => {
    for (const account of accountsWithMailbox(config))
      await createCursor(batch, cursorOf(account), { uid: 0 } satisfies MailboxProgress);
  });
}

async function noteReport({ store }: Needs<'store'>, { start, receivedAt }: Letter): Promise<void> {
  const report = await readReport(start);
  if (!report?.quotedIds.length) return;
  // After a requeue, the same report would otherwise be taken for a bounce of the new copy.
  const keyHash = sha256(`report ${sha256(start)}`);
  await store.change(async (batch) => {
    if ((await readKeys(batch, [keyHash])).length) return;
    const records = await readQuoted(batch, report.quotedIds);
    if (!records[0]) return;
    insertKeys(batch, [{ keyHash, company: '', place: 0, bodyHash: '', sendId: records[0].id, answer: null }]);
    const heardOf = (reachable: string[]): Heard[] =>
      report
        .bouncesAmong(reachable)
        .map(({ address, reason, isHard }) => ({ address, status: 'bounced', reply: reason, isHard }));
    await noteHeard(batch, records, { actor: 'mailbox', at: receivedAt, heardOf }, Date.now());
  });
}

/** Only a letter whose header may be a report's is downloaded. */
async function noteLetters(core: Needs<'store'>, mailbox: OpenMailbox, uids: number[]): Promise<void> {
  const likely: number[] = [];
  for (const { uid, start } of await mailbox.read(uids, 'header', BYTES.header))
    if (await mayBeReport(start)) likely.push(uid);
  for (const some of chunks(likely, REPORTS_A_READ))
    for (const letter of await mailbox.read(some, 'whole', BYTES.whole)) await noteReport(core, letter);
}

/** Reads what has come since the last look. A mailbox that cannot be read is noted for health, and throws nothing. */
export async function readMailbox(
  core: Needs<'store' | 'log' | 'id'>,
  account: Account,
  signal?: AbortSignal,
): Promise<void> {
  const { store, log } = core;
  const settings = account.bounces?.mailbox;
  const cursor = await readCursor(store.internal, cursorOf(account));
  const held = cursor && (await holdCursor<MailboxProgress>(core, store.internal, cursor));
  if (!held || !settings) return;

  let { progress } = held;
  const moveTo = async (next: MailboxProgress): Promise<boolean> => {
    const isSame = JSON.stringify(next) === JSON.stringify(progress);
    progress = next;
    return isSame || held.save(next);
  };
  const readNew = async (mailbox: OpenMailbox): Promise<void> => {
    const numbering = sha256(JSON.stringify([settings.host, settings.user, settings.folder, mailbox.uidValidity]));
    const after = numbering === progress.numbering ? progress.uid : 0;
    const uids = await mailbox.findUids(after, new Date(Date.now() - LOOK_BACK));
    for (const some of chunks(uids, LETTERS_A_STEP)) {
      await noteLetters(core, mailbox, some);
      if (!(await moveTo({ numbering, uid: some.at(-1) ?? after }))) return;
    }
    await moveTo({ numbering, uid: Math.max(uids.at(-1) ?? after, mailbox.highestUid) });
  };
  try {
    await withMailbox(settings, readNew, signal);
  } catch (error) {
    if (signal?.aborted) return;
    if (error instanceof StoreUnavailable) throw error;
    const failure = withoutAddresses(shorten(oneLine(reasonOf(error)), 300));
    if (!progress.failure) log.warn({ account: account.code, reason: failure }, 'Cannot read the mailbox for bounces');
    await moveTo({ ...progress, failure });
  }
}

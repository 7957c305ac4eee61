// Takes a person out of everything that the service has stored. If it is interrupted, doing it again finishes it.

import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasEffect } from '../../domain/message.js';
import { Problem } from '../../errors.js';
import type { Address } from '../../mail/addresses.js';
import { readAccounts, saveAccount } from '../../store/accounts.js';
import { chunks } from '../../store/lists.js';
import { findAddressed, findMentioning, rewriteMentions, type Searched } from '../../store/mentions.js';
import { readRecords, readResends } from '../../store/records.js';
import { readSchedules } from '../../store/schedules.js';
import { readEveryRow } from '../../store/send-rows.js';
import { measureStaged } from '../../store/staged.js';
import type { Session } from '../../store/store.js';
import { findMentions } from '../../store/templates.js';
import { readUsers } from '../../store/users.js';
import { SECOND } from '../../time.js';
import { audit, type Deed } from '../audit.js';
import type { Needs } from '../core.js';
import { copyName } from '../delivery/deliver.js';
import { takeUpStaged } from '../erp-table/staged.js';
import { circumstancesOf, readCurrent } from '../erp-table/sync.js';
import { saveChanges } from '../erp-table/write-back.js';
import { deleteUnusedFiles } from '../ledger/content.js';
import { addressHashOf } from '../ledger/suppressions.js';
import { eraseMessage, examineMessage, NotYet } from './message.js';
import { Person } from './person.js';

/** How long an erasure waits for a message that is being sent. */
const PATIENCE = 15 * SECOND;
const MESSAGE_TABLES = ['_send', 'outbox_archive', 'outbox_message', 'outbox_part'] as const;

/** The tables in which the address is only quoted, each with the columns that tell its rows apart and those that hold JSON. */
const QUOTING: [Searched, { keys: string[]; json: string[] }][] = [
  ['outbox_event', { keys: ['sendId', 'seq'], json: ['data'] }],
  ['outbox_key', { keys: ['keyHash', 'company', 'place'], json: ['answer'] }],
  ['outbox_feed', { keys: ['feedPosition'], json: ['recipients'] }],
  ['outbox_audit', { keys: ['id'], json: ['oldValue', 'newValue'] }],
  ['outbox_run', { keys: ['id'], json: [] }],
  ['outbox_suppression', { keys: ['id'], json: [] }],
];

export interface Mention {
  kind: 'message' | 'monitor' | 'schedule' | 'template' | 'user';
  name: string;
}

/** Someone has to decide what these should say instead. */
async function findInSettings(session: Session, person: Person): Promise<Mention[]> {
  const users = (await readUsers(session)).filter(({ email }) => person.isIn(email));
  for (const { name } of users) person.learnName(name);
  const timed = (await readSchedules(session)).filter(({ settings }) => person.isIn(settings.replace(/\\[nrt]/g, ' ')));
  return [
    ...timed.map(({ kind, name }): Mention => ({ kind: kind === 'rule' ? 'monitor' : kind, name })),
    ...(await findMentions(session, person.address)).map((name): Mention => ({ kind: 'template', name })),
    ...users.map(({ login }): Mention => ({ kind: 'user', name: login })),
  ];
}

async function findMessageIds(session: Session, person: Person): Promise<number[]> {
  const ids = await findAddressed(session, person.address);
  for (const table of MESSAGE_TABLES) ids.push(...(await findMentioning(session, table, person.spellings)));
  const all = new Set(ids);
  // A message that came by SMTP keeps its header when it is sent again to someone else.
  for (const id of all) {
    const record = (await readRecords(session, [id])).get(id);
    if (record) for (const resend of await readResends(session, record)) all.add(resend);
  }
  return [...all];
}

/** Returns the ids that were still being sent when its patience ran out. */
async function eraseMessages(
  core: Needs<'config' | 'store' | 'log'>,
  person: Person,
  ids: number[],
  actor: string,
): Promise<number[]> {
  const busy: number[] = [];
  const eraseOne = async (id: number): Promise<void> => {
    const circumstances = await circumstancesOf(core, Date.now());
    if ((await measureStaged(core.store.internal, [id])).length) {
      // Not by a sync, which would wake the sender.
      await core.store.change(async (batch) =>
        saveChanges(
          batch,
          (await readCurrent(batch, [id], circumstances)).map(({ change }) => change).filter(hasEffect),
        ),
      );
      await takeUpStaged(core, [id], circumstances.now);
    }
    try {
      const record = await core.store.change((batch) =>
        eraseMessage(core, batch, person, id, { actor, now: circumstances.now }, circumstances),
      );
      if (record?.diverted === 'captured')
        await rm(join(core.config.dataDir, 'mail', `${copyName(record)}.eml`), { force: true });
    } catch (error) {
      if (!(error instanceof NotYet)) throw error;
      busy.push(id);
    }
  };
  for (const id of ids) await eraseOne(id);
  for (const giveUpAt = performance.now() + PATIENCE; busy.length && performance.now() < giveUpAt; await sleep(200))
    for (const id of busy.splice(0)) await eraseOne(id);
  return busy;
}

/** Waiting mail that came by SMTP may be signed, so its text is not changed. */
async function findStillQuoting(session: Session, person: Person, ids: number[]): Promise<Mention[]> {
  const mentions: Mention[] = [];
  for (const id of ids) {
    const [row] = await readEveryRow(session, '_send', [id], 'whole');
    if (row && (person.isIn(row.SUBJECT) || person.isIn(row.MAIL_CONTENT)))
      mentions.push({ kind: 'message', name: String(id) });
  }
  return mentions;
}

async function eraseQuotations({ store }: Needs<'store'>, person: Person): Promise<void> {
  const texts = person.spellings;
  for (const [table, { keys, json }] of QUOTING) {
    const rewrite = (text: string, column: string, row: Record<string, unknown>): string | null => {
      if (json.includes(column)) return person.scrubJson(text);
      // A correction quotes the list as it was typed, perhaps with a name that is known nowhere else.
      const isDropped = column === 'address' || row.event === 'requeued' || row.event === 'resent';
      return isDropped && person.isIn(text) ? null : person.scrub(text);
    };
    for (const places of chunks(await findMentioning(store.reader, table, texts), 25))
      await store.change((batch) => rewriteMentions(batch, table, { places, texts, keys }, rewrite));
  }
  await store.change(async (batch) => {
    // The reason for a pause may quote a server's reply.
    for (const [code, { text, version }] of await readAccounts(batch))
      if (person.isIn(text)) saveAccount(batch, code, JSON.parse(person.withoutAddress(text)), version);
  });
}

export async function erase(
  core: Needs<'config' | 'store' | 'log'>,
  address: Address,
  deed: Deed,
  { dryRun }: { dryRun?: boolean },
): Promise<{ messages: number; namedIn: Mention[] }> {
  const { store } = core;
  const person = new Person(address);
  const namedIn = await findInSettings(store.reader, person);
  const ids: number[] = [];
  let messages = 0;
  for (const id of await findMessageIds(store.reader, person)) {
    const count = await examineMessage(store.reader, person, id);
    if (count) ids.push(id);
    messages += count;
  }
  if (dryRun) return { messages, namedIn };

  // The hash shows an auditor who knows the address that it was erased.
  await store.change((batch) =>
    audit(batch, deed, { action: 'messages.erase', target: addressHashOf(person.address), after: { messages } }),
  );
  const busy = await eraseMessages(core, person, ids, deed.actor);
  await eraseQuotations(core, person);
  await deleteUnusedFiles(store);
  await store.wipe();
  if (busy.length)
    throw new Problem(
      409,
      `The erasure is not complete, because message ${busy[0]} is being sent. Repeat it in a few minutes`,
    );
  return { messages, namedIn: [...namedIn, ...(await findStillQuoting(store.reader, person, ids))] };
}

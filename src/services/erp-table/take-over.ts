import { hasEffect, isOnItsWay } from '../../domain/message.js';
import { hold } from '../../domain/transitions.js';
import { SetupError } from '../../errors.js';
import type { Batch } from '../../store/batch.js';
import { chunks } from '../../store/lists.js';
import { BACKUP_OWNER, readMeta, writeMeta } from '../../store/meta.js';
import { readRecords } from '../../store/records.js';
import { BEFORE_FIRST_ID, findEveryRow } from '../../store/scan.js';
import { guardSchedules, readSchedules, updateSchedule } from '../../store/schedules.js';
import { readSendRows } from '../../store/send-rows.js';
import { audit } from '../audit.js';
import type { Needs } from '../core.js';
import { UNFINISHED_BY_INDEX } from './conditions.js';
import { type Circumstances, followRow } from './reconcile.js';
import { withAddressed } from './rows.js';
import { circumstancesOf } from './sync.js';
import { saveChanges } from './write-back.js';

const IDS_A_READ = 100_000;

async function holdRows(batch: Batch, ids: number[], circumstances: Circumstances): Promise<number> {
  const records = await readRecords(batch, ids);
  const rows = await readSendRows(batch, ids, 'start');
  if (rows.size < ids.length)
    throw new SetupError('Waiting rows are being changed by someone else. Stop the old sender, then take over again.');
  const changes = [...rows.values()].map((row) => {
    const change = followRow(records.get(row.ID_SEND), row, circumstances);
    const isWaiting = isOnItsWay(change.record.state);
    return withAddressed(isWaiting ? hold(change, circumstances.now, 'It was waiting at take-over') : change, row);
  });
  await saveChanges(batch, changes.filter(hasEffect));
  return changes.filter(({ record }) => record.state === 'H').length;
}

/** Holds what waits, disables schedules, and only then unlocks sending. Sent history is not touched. */
export async function takeOver(
  core: Needs<'config' | 'store'>,
  actor: string,
): Promise<{ held: number; disabled: number }> {
  const { store } = core;
  await store.change((batch) => writeMeta(batch, 'owner'));
  let held = 0;
  for (let ids = [BEFORE_FIRST_ID]; ids.length;) {
    ids = await findEveryRow(store.reader, UNFINISHED_BY_INDEX, ids.at(-1) as number, IDS_A_READ);
    for (const some of chunks(ids, store.messagesAtOnce)) {
      const circumstances = await circumstancesOf(core, Date.now());
      held += await store.change((batch) => holdRows(batch, some, circumstances));
    }
  }
  const disabled = await store.change(async (unguarded) => {
    const batch = await guardSchedules(unguarded);
    const enabled = (await readSchedules(batch)).filter((row) => row.enabled);
    for (const row of enabled) updateSchedule(batch, row, { enabled: 0 });
    writeMeta(batch, 'owner', await store.place(batch));
    writeMeta(batch, 'secondSenderAt');
    audit(
      batch,
      { actor, now: Date.now() },
      { action: 'database.take-over', after: { held, disabled: enabled.map(({ name }) => name) } },
    );
    return enabled.length;
  });
  return { held, disabled };
}

/** Records that the database under its new name or server, or in its new file, is the same system. */
export function confirmMoved({ store }: Needs<'store'>, actor: string): Promise<void> {
  return store.change(async (batch) => {
    const owner = await readMeta(batch, 'owner');
    if (owner === BACKUP_OWNER)
      throw new SetupError('This is a backup, and its waiting mail may have been sent since. Use --take-over.');
    if (!owner)
      throw new SetupError('This _send has never been taken over, so --moved does not apply. Use --take-over.');
    const place = await store.place(batch);
    writeMeta(batch, 'owner', place);
    audit(batch, { actor, now: Date.now() }, { action: 'database.moved', before: { place: owner }, after: { place } });
  });
}

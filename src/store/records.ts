import { inChunks, namesOf, RECORD_COLUMNS } from './sets.js';
import type { Session, Transaction } from './store.js';
import type { EventRow, MessageRecord } from './tables.js';

export const RECORD_NAMES = namesOf(RECORD_COLUMNS);

/** A record as it should be stored, with what to add to its history. */
export interface Change {
  record: MessageRecord;
  events: EventRow[];
  /** The record is new, or replaces that of an earlier row with the same id. */
  isNew?: boolean;
}

export async function readRecords({ db }: Session, ids: number[]): Promise<Map<number, MessageRecord>> {
  const records = await inChunks(ids, (chunk) =>
    db.selectFrom('outbox_message').selectAll().where('id', 'in', chunk).execute(),
  );
  return new Map(records.map((record) => [record.id, record]));
}

/** Drops everything kept about these ids, so that a row which reuses one inherits nothing. */
export async function forget({ db }: Session, ids: number[]): Promise<void> {
  const known = await inChunks(ids, (chunk) =>
    db.selectFrom('outbox_message').select('id').where('id', 'in', chunk).execute(),
  );
  await inChunks(
    known.map((record) => record.id),
    async (chunk) => {
      for (const table of ['outbox_event', 'outbox_part', 'outbox_key'] as const) {
        await db.deleteFrom(table).where('sendId', 'in', chunk).execute();
      }
      return db.deleteFrom('outbox_message').where('id', 'in', chunk).execute();
    },
  );
}

/** The ACH that goes with a state. A held row keeps the value that holds it. */
function achOf({ state, ach }: MessageRecord): string {
  if (state === 'H') return ach;
  return state === 'Y' ? '1' : state === 'X' ? 'X' : '0';
}

/** Writes ACH and REPEAT where they are owed. A row that is locked or was edited meanwhile stays owed. */
async function payOwed(tx: Transaction, records: MessageRecord[]): Promise<MessageRecord[]> {
  const owed = records.filter((record) => record.owed && record.ach !== 'X');
  const paid = await tx.markSendRows(
    owed.map((record) => ({
      id: record.id,
      kiedy: record.kiedy,
      seen: record.ach,
      ach: achOf(record),
      attempts: record.attempts,
    })),
  );
  return records.map((record) => (paid.has(record.id) ? { ...record, owed: 0, ach: achOf(record) } : record));
}

/** With `touchSend` off, `_send` is left alone and stays owed, which nothing that the ERP does can hold up. */
export async function saveChanges(tx: Transaction, changes: Change[], { touchSend = true } = {}): Promise<void> {
  if (!changes.length) return;
  const given = changes.map((change) => change.record);
  const records = touchSend ? await payOwed(tx, given) : given;
  const fresh = records.filter((_, index) => changes[index]?.isNew);
  await forget(
    tx,
    fresh.map((record) => record.id),
  );
  await tx.insertRecords(fresh);
  await tx.updateRecords(records.filter((_, index) => !changes[index]?.isNew));
  await tx.insertEvents(changes.flatMap((change) => change.events));
}

export function readHistory({ db }: Session, id: number): Promise<EventRow[]> {
  return db.selectFrom('outbox_event').selectAll().where('sendId', '=', id).orderBy('seq').execute();
}

import type { Batch } from './batch.js';
import type { Session } from './store.js';

type Name =
  | 'owner'
  | 'linkKey'
  | 'secondSenderAt'
  | 'usedRealAccount'
  | 'upgradedUpTo'
  | 'deathsToldUpTo'
  | 'stallsTold'
  | 'webhookRests'
  | 'deletedRowsSoughtAt';

/** The owner that marks a file as a backup. It is no place, so the file sends nothing wherever it is put. */
export const BACKUP_OWNER = 'backup';

export async function readMeta({ db }: Session, name: Name): Promise<string | undefined> {
  return (await db.selectFrom('outbox_meta').select('value').where('name', '=', name).executeTakeFirst())?.value;
}

/** Without a value, the entry is removed. With `expected`, any other present value is a conflict. */
export function writeMeta(batch: Batch, name: Name, value?: string, expected?: { value: string | undefined }): void {
  const old = expected?.value;
  if (old !== undefined)
    batch.write((db) => db.deleteFrom('outbox_meta').where('name', '=', name).where('value', '=', old), 1);
  else if (!expected) batch.write((db) => db.deleteFrom('outbox_meta').where('name', '=', name));
  if (value !== undefined) batch.write((db) => db.insertInto('outbox_meta').values({ name, value }));
}

import type { Session } from './store.js';

type Name = 'owner' | 'secondSenderAt' | 'deadLettersToldUntil';

export async function readMeta({ db }: Session, name: Name): Promise<string | undefined> {
  return (await db.selectFrom('outbox_meta').select('value').where('name', '=', name).executeTakeFirst())?.value;
}

/** Call under the application lock. Without a value, the entry is removed. */
export async function writeMeta({ db }: Session, name: Name, value?: string): Promise<void> {
  await db.deleteFrom('outbox_meta').where('name', '=', name).execute();
  if (value !== undefined) await db.insertInto('outbox_meta').values({ name, value }).execute();
}

/** The database's name and server as they are now. */
export async function readPlace({ db }: Session): Promise<string> {
  return (await db.selectFrom('outbox_place').select('place').executeTakeFirstOrThrow()).place;
}

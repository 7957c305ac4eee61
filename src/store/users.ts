import type { Session } from './store.js';
import type { Tables } from './tables.js';

export type User = Tables['outbox_user'];

export function readUser({ db }: Session, login: string): Promise<User | undefined> {
  return db.selectFrom('outbox_user').selectAll().where('login', '=', login.trim()).executeTakeFirst();
}

export async function deleteUser({ db }: Session, login: string): Promise<boolean> {
  return (
    (await db.deleteFrom('outbox_user').where('login', '=', login.trim()).executeTakeFirstOrThrow()).numDeletedRows > 0
  );
}

export async function saveUser(session: Session, user: User): Promise<void> {
  await deleteUser(session, user.login);
  await session.db.insertInto('outbox_user').values(user).execute();
}

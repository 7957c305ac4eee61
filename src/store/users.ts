import { sql } from 'kysely';
import type { Batch } from './batch.js';
import type { Session } from './store.js';
import type { Tables } from './tables.js';

export type User = Tables['outbox_user'];

/** In any letter case, also where the database tells them apart. The table is small. */
const isLogin = (login: string) => sql<boolean>`upper([login]) = upper(${login.trim()})`;

export function readUser({ db }: Session, login: string): Promise<User | undefined> {
  return db.selectFrom('outbox_user').selectAll().where(isLogin(login)).executeTakeFirst();
}

export function deleteUser(batch: Batch, login: string): void {
  batch.write((db) => db.deleteFrom('outbox_user').where(isLogin(login)));
}

export function saveUser(batch: Batch, user: User): void {
  deleteUser(batch, user.login);
  batch.write((db) => db.insertInto('outbox_user').values(user));
}

export const readUsers = ({ db }: Session): Promise<User[]> => db.selectFrom('outbox_user').selectAll().execute();

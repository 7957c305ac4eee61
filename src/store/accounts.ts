import { sql } from 'kysely';
import type { AccountState } from '../domain/account-state.js';
import { PRIORITIES } from '../domain/message.js';
import type { Batch } from './batch.js';
import type { Session } from './store.js';

export interface StoredAccount {
  state: AccountState;
  version: number;
  /** The state as it is stored, to tell whether it has changed. */
  text: string;
  /** When its first untried message is due, and its first retry. Null if it has none, or was not asked about. */
  firstDueAt: { N: number | null; F: number | null };
}

/** One seek for each priority, however much is waiting. */
function firstDue({ syntax }: Session, state: 'N' | 'F', codes: string[]): string {
  const cases = codes.map((code) => {
    const literal = `'${code.replaceAll("'", "''")}'`;
    const seeks = PRIORITIES.map(
      (_, priority) => `select min(m.dueAt) as dueAt from outbox_message as m ${syntax.skipLocked}
        where m.state = '${state}' and m.account = ${literal} and m.priority = ${priority}`,
    );
    return `when ${literal} then (select min(dueAt) from (${seeks.join(' union all ')}) as heads)`;
  });
  return codes.length ? `case a.code ${cases.join(' ')} end` : 'null';
}

/** Every account that the database has known, with the heads of the lines of those in `withLines`. */
export async function readAccounts(session: Session, withLines: string[] = []): Promise<Map<string, StoredAccount>> {
  const { rows } = await sql
    .raw<{ code: string; version: number; standing: string; untried: number | null; tried: number | null }>(
      `select a.code, a.version, a.standing, ${firstDue(session, 'N', withLines)} as untried,
        ${firstDue(session, 'F', withLines)} as tried from outbox_account as a`,
    )
    .execute(session.db);
  return new Map(
    rows.map(({ code, version, standing: text, untried, tried }) => [
      code,
      { state: JSON.parse(text), version, text, firstDueAt: { N: untried, F: tried } },
    ]),
  );
}

export const statesOf = (accounts: Map<string, StoredAccount>): Map<string, AccountState> =>
  new Map([...accounts].map(([code, { state }]) => [code, state]));

export const readAccountStates = async (session: Session): Promise<Map<string, AccountState>> =>
  statesOf(await readAccounts(session));

/** `version` is the one that was read, and absent for a new account. */
export function saveAccount(batch: Batch, code: string, state: AccountState, version: number | undefined): void {
  const rows = [{ code, version: (version ?? 0) + 1, standing: JSON.stringify(state) }];
  const table = 'outbox_account';
  batch.add(
    version === undefined
      ? { kind: 'insert', table, rows }
      : { kind: 'update', table, keys: ['code'], fields: ['version', 'standing'], rows, isVersioned: true },
  );
}

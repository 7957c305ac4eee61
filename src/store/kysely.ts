import {
  type CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  DummyDriver,
  Kysely,
  type QueryResult,
} from 'kysely';
import type { Db } from './store.js';

export type Execute = (query: CompiledQuery) => Promise<QueryResult<unknown>>;

/** Kysely as a query builder alone: the engines look after connections and transactions themselves. */
export function kyselyOver(dialect: Omit<Dialect, 'createDriver'>, execute: Execute): Db {
  const connection = { executeQuery: execute } as DatabaseConnection;
  const driver = Object.assign(new DummyDriver(), { acquireConnection: async () => connection });
  return new Kysely({ dialect: { ...dialect, createDriver: () => driver } });
}

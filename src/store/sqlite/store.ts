import { fork } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { SystemZone } from 'luxon';
import { Problem, reasonOf, SetupError } from '../../errors.js';

import type { SendTableShape, Store, TaskResult } from '../store.js';
import { SqliteConnection } from './connection.js';
import { FileWatch, findDamage, isSamePlace, noteCreated, placeOf, refuseIfDeleted } from './file.js';
import { SqliteReader } from './reader.js';
import type { TaskAnswer, TaskRequest } from './task-process.js';
import { SqliteWriter } from './writer.js';

const noProcedures = (name: string): string => `The embedded database has no stored procedures, so ${name} cannot run`;

function runInProcess(request: TaskRequest, signal: AbortSignal): Promise<TaskResult> {
  return new Promise((resolve, reject) => {
    const child = fork(new URL('./task-process.js', import.meta.url), {
      signal,
      killSignal: 'SIGKILL',
      execArgv: [],
    });
    child.on('error', reject);
    child.once('exit', () => reject(new Error('The task ended without a result')));
    child.once('message', (answer: TaskAnswer) => {
      if ('error' in answer) reject(new Error(answer.error));
      else resolve(answer);
      child.disconnect();
    });
    child.send(request);
  });
}

function describeSendTable({ database }: SqliteConnection): SendTableShape {
  const columns = database.pragma('table_info(_send)') as { name: string; type: string; pk: number }[];
  const keysOf = database.prepare('select name from pragma_index_info(?) order by seqno').pluck();
  const indexes = (database.pragma('index_list(_send)') as { name: string }[]).map(
    ({ name }) => keysOf.all(name) as string[],
  );
  return {
    // SQLite enforces neither types nor lengths.
    columns: columns.map(({ name }) => ({ name, type: 'any', length: null })),
    indexes: [columns.filter((column) => column.pk).map((column) => column.name), ...indexes],
  };
}

function versionOn({ database }: SqliteConnection): number {
  if (!database.prepare(`select 1 from sqlite_schema where name = 'outbox_meta'`).get()) return 0;
  return Number(database.prepare(`select value from outbox_meta where name = 'schema'`).pluck().get() ?? 0);
}

function connect(dataDir: string, path: string): SqliteConnection {
  refuseIfDeleted(path);
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    const writing = new SqliteConnection(path);
    writing.database.pragma('journal_mode = WAL');
    writing.database.pragma('synchronous = FULL');
    writing.database.pragma('temp_store = MEMORY');
    // A page that many commits touch is then copied to the file once for all of them.
    writing.database.pragma('wal_autocheckpoint = 8000');
    writing.database.pragma('journal_size_limit = 67108864');
    writing.database.pragma('busy_timeout = 0');
    // The first read makes the WAL file, whose loss is then watched for.
    versionOn(writing);
    return writing;
  } catch (error) {
    throw new SetupError(`Cannot open ${path}: ${reasonOf(error)}`);
  }
}

export function openSqlite(dataDir: string): Store {
  const path = join(dataDir, 'outbox.db');
  const writing = connect(dataDir, path);
  const [reader, internal] = [new SqliteReader(path), new SqliteReader(path)];
  const watch = new FileWatch(path);
  const writer = new SqliteWriter(writing, () => watch.check());
  // Read once: the open file stays the same one, whatever is later put under its name.
  let place: string | undefined;
  const ownPlace = (): string => {
    place ??= placeOf(path);
    return place;
  };
  return {
    engine: 'sqlite',
    reader: reader.session,
    internal: internal.session,
    gathering: () => internal.session,
    change: (decide) => writer.change(decide),
    messagesAtOnce: 500,
    place: () => watch.check().then(ownPlace),
    isSamePlace,

    async migrate(scripts) {
      const applied = await writer.run(() => {
        const from = versionOn(writing);
        for (const script of scripts.slice(from)) writing.database.exec(script);
        // A script cannot know which file it runs in.
        writing.prepare(`update outbox_meta set value = ? where name = 'owner' and value = 'embedded'`).run(ownPlace());
        return scripts.slice(from).map((_, index) => from + index + 1);
      });
      noteCreated(path);
      return applied;
    },
    schemaVersion: async () => versionOn(writing),
    describeSendTable: async () => describeSendTable(writing),
    async checkSetup() {
      const damage = await findDamage(path);
      return { failures: damage ? [`${path} is damaged (${damage}). Restore it from a backup.`] : [], warnings: [] };
    },
    asStored: async (text) => ({ text, length: [...text].length }),
    foreseeLosses: async () => (_, text) => text,
    hasCodePage: false,
    zone: async () => SystemZone.instance,

    async checkTask({ kind, text }) {
      if (kind === 'procedure') return noProcedures(text);
      try {
        return void writing.database.prepare(text);
      } catch (error) {
        return reasonOf(error);
      }
    },

    async runTask({ kind, text }, params, { signal, ...limits }) {
      if (kind === 'procedure') throw new Error(noProcedures(text));
      return runInProcess({ path, text, params, ...limits }, signal);
    },

    async wipe() {
      const run = (text: string) =>
        runInProcess({ path, text, params: {}, maxSize: 1000, keepRows: true }, new AbortController().signal);
      // Old copies of a row may lie in any free space of the file, and in the log.
      const notWiped = (cause: string): Problem =>
        new Problem(409, `The old bytes may still be in the database's files: ${cause}. Repeat the erasure`);
      await run('vacuum').catch((error) => Promise.reject(notWiped(reasonOf(error))));
      const { rows } = await run('pragma wal_checkpoint(truncate)');
      if (rows[0]?.[0] !== 0) throw notWiped('another program keeps a transaction open');
    },
    async close() {
      await Promise.all([writer.idle(), reader.close(), internal.close()]);
      writing.database.close();
    },
  };
}

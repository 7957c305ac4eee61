import { newAccountState } from '../../src/domain/account-state.js';
import { readAccounts, saveAccount } from '../../src/store/accounts.js';
import { toDatabaseTime } from '../../src/time.js';
import { owned, setUp } from './harness.js';
import { startHttp } from './net.js';

/** An instance that sends nothing and acts only when asked, so that a test sets both the states and the time. */
export const setUpIdle = (engine, options) => setUp(engine, { role: 'api', start: false, ...options });

/** A webhook on loopback. `events` are the bodies that it has taken. */
export function webhookOver(server) {
  const events = (name) =>
    server.requests
      .filter(({ status, method }) => status === 200 && method === 'POST')
      .map(({ body }) => JSON.parse(body))
      .filter(({ event }) => !name || event === name);
  return Object.assign(server, { events });
}

export const startWebhook = async () => webhookOver(await owned(startHttp()));

/** Sets columns of the service's record of a message. */
export function setRecord({ core }, id, values) {
  return core.store.change((batch) =>
    batch.write((db) => db.updateTable('outbox_message').set(values).where('id', '=', id)),
  );
}

/** Gives the account SYS a state of these values alone. */
export const setAccountState = ({ core }, values) =>
  core.store.change(async (batch) =>
    saveAccount(batch, 'SYS', { ...newAccountState(), ...values }, (await readAccounts(batch)).get('SYS').version),
  );

/** A message whose record has the given values. */
export async function plant(world, values, fields) {
  const id = await world.api.enqueue(fields);
  await setRecord(world, id, values);
  return id;
}

export const plantDead = (world, fields) =>
  plant(world, { state: 'D', attempts: 1, owed: 1, lastError: '550 5.1.1 No such user' }, fields);

/** A FROM clause that gives the numbers 1 to 10^digits as `n`, on either engine. */
export function numbers(digits) {
  const ten = `(${Array.from({ length: 10 }, (_, digit) => `select ${digit} as d`).join(' union all ')})`;
  const places = Array.from({ length: digits }, (_, place) => place);
  const sum = places.map((place) => `p${place}.d * ${10 ** place}`).join(' + ');
  return `(select 1 + ${sum} as n from ${places.map((place) => `${ten} as p${place}`).join(' cross join ')}) as numbers`;
}

/** A time as an SQL literal on the database's own clock. */
export async function databaseTime({ core }, time) {
  return `'${toDatabaseTime(time, await core.store.zone(core.config.timezone)).replace('T', ' ')}'`;
}

export const runsOf = async (api, method) => (await api.read(`/v1/runs?method=${method}&limit=500`)).items;

/** Saves a schedule that is never due by itself, runs it, and returns the ended run. */
export async function runOnce({ api, app }, name, settings) {
  await api.ok(api.put(`/v1/schedules/${name}`, { cron: '0 0 1 1 *', enabled: false, ...settings }));
  await api.ok(api.post(`/v1/schedules/${name}/run`), 202);
  await app.tasks.untilIdle();
  return (await runsOf(api, name))[0];
}

const takeLock = (owner) => `declare @name nvarchar(255) = N'slow in ' + db_name();
  exec sp_getapplock @Resource = @name, @LockMode = 'Exclusive', @LockOwner = '${owner}', @LockTimeout = 120000`;

/** A query that outlasts a test, once `holdSlowQuery` has been called. */
export const SLOW_QUERY = {
  sqlite: 'with recursive c(n) as (select 1 union all select n + 1 from c where n < 3000000000) select max(n) from c',
  mssql: takeLock('Session'),
};

export async function holdSlowQuery({ database }) {
  if (database.engine !== 'mssql') return;
  const holder = await database.begin();
  await owned({ close: holder.rollback });
  await holder.query(takeLock('Transaction'));
}

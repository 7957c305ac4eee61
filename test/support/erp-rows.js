// What an ERP does to the rows of `_send`, from outside the service.

function literal(value) {
  if (value === null || typeof value === 'number') return String(value);
  return `'${value.replaceAll("'", "''")}'`;
}

const ROW = { EMAIL: 'a@example.test', SUBJECT: 'Hello', MAIL_CONTENT: 'Body' };

export function insertion(columns) {
  const row = { ...ROW, ...columns };
  const names = Object.keys(row).map((name) => `[${name}]`);
  return `insert into _send (${names.join(', ')}) values (${Object.values(row).map(literal).join(', ')})`;
}

/** Writes a row through a database or an open transaction, and returns its id. */
export async function insertRow(through, columns) {
  await through.query(insertion(columns));
  return (await through.query('select max(ID_SEND) as id from _send'))[0].id;
}

/** Writes rows to n0@example.test, n1@example.test and so on, in one statement. */
export function insertRows({ engine, query }, count, { ACH = '0', KONTO_MAIL = null, from = 0 } = {}) {
  const places = Array.from({ length: String(count - 1).length }, (_, place) => place);
  const digits = Array.from({ length: 10 }, (_, digit) => `select ${digit} as d`).join(' union all ');
  const numbers = `select ${places.map((place) => `d${place}.d * ${10 ** place}`).join(' + ')} as n
    from ${places.map((place) => `(${digits}) as d${place}`).join(' cross join ')}`;
  const address = ["'n'", `cast(n + ${from} as varchar(10))`, "'@example.test'"].join(
    engine === 'mssql' ? ' + ' : ' || ',
  );
  return query(`insert into _send (ACH, KONTO_MAIL, EMAIL, SUBJECT, MAIL_CONTENT)
    select '${ACH}', ${literal(KONTO_MAIL)}, ${address}, 'Hello', 'Body' from (${numbers}) as numbers where n < ${count} order by n`);
}

export const updateRow = (through, id, assignments) =>
  through.query(`update _send set ${assignments} where ID_SEND = ${id}`);

/** ACH and REPEAT, as the ERP's own code polls them. */
export const marksOf = async ({ query }, id) =>
  (await query(`select ACH as ach, [REPEAT] as attempts from _send where ID_SEND = ${id}`))[0];

export const countRows = async ({ query }, rows) => (await query(`select count(*) as total from ${rows}`))[0].total;

/** Empties `_send`, so that its ids start again. */
export async function truncate({ engine, query }) {
  if (engine === 'mssql') return query('truncate table _send');
  await query('delete from _send');
  await query(`delete from sqlite_sequence where name = '_send'`);
}

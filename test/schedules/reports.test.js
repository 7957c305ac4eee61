import { describe, expect, test } from 'vitest';
import { toCsv } from '../../src/services/schedules/report.js';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { until } from '../support/net.js';
import { numbers, runOnce, setUpIdle } from '../support/watching.js';

const mail = { to: 'boss@example.test', subject: 'Stock <low>', refnoTemplate: 77 };
const countMail = async ({ database }) => (await database.query('select count(*) as total from _send'))[0].total;

describe.each(ENGINES)('reports on %s', (engine) => {
  test('awkward cells arrive whole, as text in the table and in a file that Excel opens', async () => {
    const tasks = { stock: { sql: 'select n, item from stock order by n' } };
    const world = await setUp(engine, { config: { tasks } });
    const long = 'x'.repeat(300);
    const items = ['Łódź', 'a,"b"', 'one\ntwo', null, '=1+1', long, '<b>&'];
    const literal = (item) => (item === null ? 'null' : `${engine === 'mssql' ? 'N' : ''}'${item}'`);
    await world.database.query('create table stock (n int, item nvarchar(400))');
    await world.database.query(`insert into stock values ${items.map((item, n) => `(${n - 1}, ${literal(item)})`)}`);

    expect(await runOnce(world, 'stock', { task: 'stock', mail })).toMatchObject({ status: 'OK' });
    await until(() => world.smtp.messages.length);
    const { subject, html, attachments } = await world.smtp.parsed();
    expect(subject).toBe('Stock <low>');
    expect(attachments).toMatchObject([{ filename: 'stock.csv', contentType: 'text/csv' }]);
    expect(attachments[0].content.toString()).toBe(
      `\ufeffn,item\r\n-1,Łódź\r\n0,"a,""b"""\r\n1,"one\ntwo"\r\n2,\r\n3,'=1+1\r\n4,${long}\r\n5,<b>&\r\n`,
    );
    for (const cell of ['Łódź', 'a,&quot;b&quot;', 'one<br>two', '', '=1+1', long, '&lt;b&gt;&amp;'])
      expect(html).toContain(`>${cell}</td>`);
    expect(await world.api.read('/v1/status?refnoTemplate=77')).toMatchObject({ total: 1 });
  });

  test('no rows give no mail, and too many an NG run and no mail', async () => {
    const tasks = {
      none: { sql: 'select 1 as one where 1 = 0' },
      runaway: { sql: `select '${'x'.repeat(2000)}' as wide from ${numbers(4)}` },
      // Small enough as rows, too large once it is escaped.
      swollen: { sql: `select '${'<'.repeat(600)}' as wide from ${numbers(4)}` },
    };
    const world = await setUpIdle(engine, { config: { tasks } });
    expect(await runOnce(world, 'none', { task: 'none', mail })).toMatchObject({ status: 'OK' });
    for (const task of ['runaway', 'swollen']) {
      expect(await runOnce(world, task, { task, mail })).toMatchObject({
        status: 'NG',
        error: expect.stringContaining('too large to send'),
      });
    }
    expect(await countMail(world)).toBe(0);
    expect(await runOnce(world, 'runaway', { task: 'runaway' })).toMatchObject({ status: 'OK' });
  });
});

test('a report of 400,000 cells is sent whole', async () => {
  const tasks = { big: { sql: `select n, n + 1 as a, 'b' as b, 'c' as c from ${numbers(5)}` } };
  const world = await setUpIdle('sqlite', { config: { tasks } });
  expect(await runOnce(world, 'big', { task: 'big', mail })).toMatchObject({ status: 'OK' });
  const [{ MAIL_CONTENT }] = await world.database.query('select MAIL_CONTENT from _send');
  expect(MAIL_CONTENT.match(/<tr><td/g)).toHaveLength(100_000);
});

test("the mail and the run's OK commit together", async () => {
  const world = await setUpIdle('sqlite', { config: { tasks: { one: { sql: 'select 1 as one' } } } });
  await world.database.query(`create trigger refuse before update on outbox_run when new.status = 'OK'
    begin select raise(abort, 'Not today'); end`);
  expect(await runOnce(world, 'one', { task: 'one', mail })).toMatchObject({ status: 'NG', error: 'Not today' });
  expect(await countMail(world)).toBe(0);
});

test.each([
  ['+48 600', "'+48 600"],
  ['-2+3', "'-2+3"],
  ['@SUM(A1)', "'@SUM(A1)"],
  [' =1', "' =1"],
  ['-12.50', '-12.50'],
  ['a;=1', '"a;=1"'],
])('the cell %j is written as %j, in a heading too', (cell, written) => {
  expect(toCsv({ columns: [cell], rows: [[cell]] })).toBe(`\ufeff${written}\r\n${written}\r\n`);
});

import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { writeSheet } from '../../src/services/spreadsheets.js';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { until } from '../support/net.js';
import { numbers, runOnce, setUpIdle } from '../support/watching.js';
import { rowsOfXlsx } from '../support/xlsx.js';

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

  async function withSales(config) {
    const tasks = { sales: { sql: 'select seller, amount, due, code from sales order by amount' } };
    const world = await setUp(engine, { config: { tasks, ...config } });
    await world.database.query(
      'create table sales (seller varchar(100), amount decimal(18, 2), due date, code varchar(10))',
    );
    await world.database.query(`insert into sales values ('ola@example.test', -1.25, '2027-03-01', '007'),
      ('OLA@example.test ; Jan <jan@example.test>', 12345.67, '2027-03-02', '=1+1'), (null, 20000.01, null, 'x')`);
    return world;
  }

  test('an Excel file has real numbers and dates, and text that stays text', async () => {
    const world = await withSales();
    await runOnce(world, 'sales', {
      task: 'sales',
      mail: { ...mail, cc: 'cc@example.test', format: 'xlsx', filename: 'Sprzedaż' },
    });
    await until(() => world.smtp.messages.length);
    const { attachments, headers } = await world.smtp.parsed();
    expect(attachments[0].filename).toBe('Sprzedaż.xlsx');
    expect((await rowsOfXlsx(attachments[0].content)).map((row) => row.slice(1))).toEqual([
      ['amount', 'due', 'code'],
      [-1.25, new Date('2027-03-01'), '007'],
      [12345.67, new Date('2027-03-02'), '=1+1'],
      [20000.01, null, 'x'],
    ]);
    expect(headers.get('auto-submitted')).toBe('auto-generated');
    expect(world.smtp.recipients()).toEqual(['boss@example.test', 'cc@example.test']);
  });

  test('with toColumn, each address gets only its own rows, in the locale, and rows without one are dead mail', async () => {
    const world = await withSales({ locale: 'pl' });
    const text =
      '{{ params.who }} {{ startedAt | date: "%Y" }}{% for row in rows %} {{ row.amount | money: "PLN" }}{% endfor %}';
    await world.api.ok(world.api.put('/v1/templates/8', { subject: 'Twoje', text }));
    const settings = { task: 'sales', params: { who: 'Hej' }, mail: { toColumn: 'Seller', template: 8 } };
    expect(await runOnce(world, 'sales', settings)).toMatchObject({ status: 'OK' });
    await expect
      .poll(async () => (await world.api.read('/v1/status?refnoTemplate=8')).counts)
      .toMatchObject({ Y: 2, D: 1 });
    const mailTo = (name) => world.smtp.parsed(world.smtp.recipients().indexOf(`${name}@example.test`));
    const [ola, jan] = [await mailTo('ola'), await mailTo('jan')];
    expect(ola.text.replaceAll('\u00a0', ' ')).toBe(`Hej ${new Date().getFullYear()} -1,25 zł 12 345,67 zł`);
    expect(String(jan.attachments[0].content)).toBe(
      `\ufeffseller;amount;due;code\r\n"OLA@example.test ; Jan <jan@example.test>";12345,67;2027-03-02;'=1+1\r\n`,
    );
    await runOnce(world, 'sales', { task: 'sales', mail });
    await until(() => world.smtp.messages.length === 3);
    expect((await world.smtp.parsed(2)).text).toContain('3 wiersze');
    expect((await runOnce(world, 'sales', { task: 'sales', mail: { ...mail, toColumn: 'buyer' } })).error).toContain(
      'no column "buyer"',
    );
  });

  test('a row that the template refuses stops only the messages that hold it', async () => {
    const world = await withSales();
    await world.database.query("update sales set seller = 'ewa@example.test' where due is null");
    const saveTemplate = (field) =>
      world.api.ok(
        world.api.put('/v1/templates/8', {
          subject: 'Due',
          text: `{% for row in rows %}{{ row.${field} | date: "%d.%m" }} {% endfor %}`,
        }),
      );
    await saveTemplate('due');
    const settings = { task: 'sales', mail: { to: 'boss@example.test', toColumn: 'seller', template: 8 } };
    expect(await runOnce(world, 'sales', settings)).toMatchObject({
      status: 'NG',
      error: expect.stringMatching(/2 of 4 messages.*\nboss@example.test: .*\newa@example.test: .*row\.due/),
    });
    await until(() => world.smtp.messages.length === 2);
    expect(world.smtp.recipients().sort()).toEqual(['jan@example.test', 'ola@example.test']);
    const { items } = await world.api.read('/v1/messages?refnoTemplate=8&state=D');
    const lastError = expect.stringMatching(/null is not a date.*row\.due/);
    expect(items).toMatchObject([
      { to: 'ewa@example.test', lastError },
      { to: 'boss@example.test', lastError },
    ]);

    await world.api.ok(world.api.post(`/v1/messages/${items[0].id}/requeue`, {}));
    await until(() => world.smtp.messages.length === 3);
    const { subject, html } = await world.smtp.parsed(2);
    expect(subject).toBe('sales');
    expect(html).toContain('20000.01');
    expect(html).not.toContain('12345.67');

    await saveTemplate('misspelt');
    expect(await runOnce(world, 'sales', settings)).toMatchObject({
      status: 'NG',
      error: expect.stringContaining('misspelt'),
    });
    expect(await countMail(world)).toBe(4);
  });

  test.runIf(engine === 'mssql')('decimals, money and bigint keep every digit', async () => {
    const values = {
      'decimal(38, 4)': '-1234567890123456789012.3400',
      'decimal(9, 2)': '0.05',
      money: '-922337203685477.58',
      smallmoney: '1.2345',
      bigint: '9007199254740993',
    };
    const sql = `select ${Object.entries(values).map(([type, value], place) => `cast('${value}' as ${type}) as c${place}`)}`;
    const world = await setUp(engine, { config: { tasks: { exact: { sql } } } });
    await runOnce(world, 'exact', { task: 'exact', mail });
    await until(() => world.smtp.messages.length);
    expect(String((await world.smtp.parsed()).attachments[0].content).split('\r\n')[1]).toBe(
      Object.values(values).join(),
    );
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
])('the cell %j is written as %j, in a heading too', async (cell, written) => {
  const csv = await buffer(writeSheet({ columns: [{ name: cell }], pages: [[[cell]]] }, 'csv', 'en'));
  expect(String(csv)).toBe(`\ufeff${written}\r\n${written}\r\n`);
});

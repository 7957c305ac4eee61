import { randomBytes } from 'node:crypto';
import mssql from 'mssql';
import { describe, expect, onTestFinished, test } from 'vitest';
import { NO_SQL_SERVER, readScript } from '../support/erp.js';
import { countRows } from '../support/erp-rows.js';
import { owned, setUp, smtpAccount } from '../support/harness.js';
import { startSmtp } from '../support/smtp-server.js';

const TO = `@recipients = 'a@example.test'`;

/** Calls the procedure as a job would, and returns all that a caller can see of it. */
async function call(connectionString, parameters, [before, after] = ['', '']) {
  const pool = await new mssql.ConnectionPool(connectionString).connect();
  const result = { errors: [], printed: [], rows: [] };
  const request = Object.assign(pool.request(), { stream: true })
    .on('error', ({ message, class: severity }) => result.errors.push({ message, severity }))
    .on('info', ({ message }) => result.printed.push(message))
    .on('row', (row) => result.rows.push(row));
  await request.batch(`declare @code int, @id int; ${before}
    exec @code = dbo.outbox_send_dbmail ${parameters}${parameters.includes('@id output') ? '' : ', @mailitem_id = @id output'};
    ${after} select @code as code, @id as id, @@trancount as open_transactions`);
  await pool.close();
  return { ...result, ...result.rows[0] };
}

async function start(options) {
  const world = await setUp('mssql', options);
  return { ...world, send: (...given) => call(world.database.env.OUTBOX_DATABASE, ...given) };
}

describe.skipIf(NO_SQL_SERVER)('outbox_send_dbmail on SQL Server', () => {
  test("takes sp_send_dbmail's parameters in their order, and keeps Unicode", async () => {
    const other = await owned(startSmtp());
    const { api, database, send } = await start({ config: { accounts: { M365: smtpAccount(other) } } });
    await database.query(`insert into outbox_profile values (N'Alerts ż', 'M365')`);
    const result =
      await send(`N'Alerts ż', N'林 <a@example.test>;b@example.test', 'c@example.test', 'd@example.test', N'對帳單 😊', N'<p>Zażółć 對帳單</p>',
      'html', 'High', 'confidential', null, null, null, 0, null, 1, 256, ' ', 0, 0, 0, 0, @id output, null, 'r@example.test',
      9007199254740993, 7, 'FV', 'ACME', 0x25504446, N'對帳單.pdf'`);
    expect(result).toMatchObject({
      code: 0,
      id: 1,
      errors: [],
      printed: ['Mail (Id: 1) queued.'],
      open_transactions: 0,
    });
    expect(result.rows).toHaveLength(1);

    expect(await api.reaches(1, 'Y')).toMatchObject({
      account: 'M365',
      refno: '9007199254740993',
      refnoGroup: '7',
      prx: 'FV',
      firma: 'ACME',
    });
    const mail = await other.parsed();
    expect(mail).toMatchObject({
      subject: '對帳單 😊',
      html: '<p>Zażółć 對帳單</p>',

      replyTo: { text: 'r@example.test' },
    });
    expect([
      mail.to.value[0].name,
      mail.headers.get('sensitivity'),
      mail.headers.get('priority'),
      other.recipients().length,
    ]).toEqual(['林', 'Company-Confidential', 'high', 4]);
    expect(mail.attachments.map(({ filename, content }) => [filename, content.toString()])).toEqual([
      ['對帳單.pdf', '%PDF'],
    ]);
  });

  test('TEXT stays text whatever it holds, and an empty subject gets the usual one', async () => {
    const { api, smtp, send } = await start();
    expect(await send(`${TO}, @profile_name = 'sys', @body = '<b>100%</b>', @exclude_query_output = 1`)).toMatchObject({
      code: 0,
      printed: [],
    });
    await api.reaches(1, 'Y');
    expect(await smtp.parsed()).toMatchObject({ subject: 'SQL Server Message', html: false, text: '<b>100%</b>' });
  });

  test("joins the caller's transaction", async () => {
    const { api, database, send, smtp } = await start();
    const parameters = `${TO}, @subject = 'Hello', @attachment = 0x00, @attachment_filename = 'a.bin'`;
    await send(parameters, ['begin transaction;', 'rollback transaction;']);
    for (const table of ['_send', 'outbox_attachment', 'outbox_staged_text'])
      expect(await countRows(database, table)).toBe(0);
    await api.reaches((await send(parameters, ['begin transaction;', 'commit transaction;'])).id, 'Y');
    expect(smtp.messages).toHaveLength(1);
  });

  test("a wrong call raises an error that names the parameter, returns its code, and lets the caller's batch go on", {
    timeout: 180_000,
  }, async () => {
    const { database, send } = await start();
    const unsupported = [
      ...[
        `@query = 'select 1'`,
        `@file_attachments = 'C:\\a.txt'`,
        `@from_address = 'x@example.test'`,
        `@execute_query_database = 'erp'`,
      ],
      ...[
        '@attach_query_result_as_file = 1',
        `@query_attachment_filename = 'a.csv'`,
        '@query_result_header = 0',
        '@query_result_width = 500',
      ],
      ...[
        `@query_result_separator = ';'`,
        '@append_query_error = 1',
        '@query_no_truncate = 1',
        '@query_result_no_padding = 1',
      ],
    ];
    const cases = [
      ...unsupported.map((parameter) => [parameter, 100]),
      [`@body_format = 'RTF'`, 13],
      [`@importance = 'URGENT'`, 16],
      [`@sensitivity = 'SECRET'`, 18],
      [`@copy_recipients = '${'a@example.test;'.repeat(11)}'`, 101],
      [`@prx = 'FAKTURA'`, 101],
      ['@attachment = 0x00', 102],
    ].map(([parameter, code]) => [`${TO}, @body = 'x', ${parameter}`, code, parameter.split(' ')[0]]);
    for (const [parameters, code, named] of [
      ...cases,
      [`${TO}, @body = 'x', @profile_name = 'None'`, 1, 'profile name'],
      [TO, 19, '@body'],
      [`@body = 'x'`, 20, '@recipients'],
    ]) {
      expect(await send(parameters), parameters).toMatchObject({
        code,
        id: null,
        errors: [{ severity: 16, message: expect.stringContaining(named) }],
      });
    }
    expect(await countRows(database, '_send')).toBe(0);
  });

  test('a caller needs the role outbox_mailer alone', async () => {
    const { api, database } = await start();
    const [login, password] = [`${database.name}_job`, `Aa1_${randomBytes(12).toString('hex')}`];
    await database.onServer(`create login ${login} with password = '${password}'`);
    onTestFinished(() =>
      database
        .query(`drop user ${login}`)
        .then(() => database.onServer(`drop login ${login}`))
        .catch(() => {}),
    );
    await database.query(`create user ${login} for login ${login}`);
    await database.query(readScript('mssql/grants.sql'));
    await database.query(`alter role outbox_mailer add member ${login}`);

    // Babelfish has no ownership chaining, so there this shows only that the role may run the procedure.
    const [{ version }] = await database.query('select @@version as version');
    for (const table of /Babelfish/.test(version)
      ? ['_send', 'outbox_profile', 'outbox_account', 'outbox_attachment', 'outbox_staged_text']
      : [])
      await database.query(`grant select, insert, delete on dbo.${table} to ${login}`);
    if (/Babelfish/.test(version)) await database.query(`grant select on dbo.outbox_row_note to ${login}`);

    const asJob = `${database.env.OUTBOX_DATABASE};User Id=${login};Password=${password}`;
    expect(await call(asJob, `${TO}, @body = 'x'`)).toMatchObject({ code: 0, errors: [] });
    await api.reaches(1, 'Y');
    expect((await call(asJob, `${TO}, @body = 'x'`, ['select * from outbox_message;', ''])).errors[0].message).toMatch(
      /permission/i,
    );
  });
});

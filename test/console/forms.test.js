// A form speaks the operator's language, not the API's.
import { expect, test } from 'vitest';
import { explain } from '../../src/console/client/refusals.js';
import {
  button,
  enqueueDead,
  field,
  fill,
  inBrowser,
  mailFrame,
  notesOf,
  RARELY,
  refuses,
  refusing,
  setUpConsole,
  shows,
} from './browser.js';

test.for([
  ['hours: must be <= 1000', 'Hours: Enter 1,000 or less.'],
  ['hours: must be > 0; mail.to: is required', 'Hours: Enter a number greater than 0. To: Fill in this field.'],
  ['mail.to: needs an address, unless toColumn is given', 'To: This needs an address, unless "Column" is given.'],
  ['mail.to: "toColumn" is not an e-mail address', 'To: "toColumn" is not an e-mail address.'],
  ['hours.least: must be a number of days', 'Hours: "least" must be a number of days.'],
  ['mail.to: holds no address. Leave it out to keep the present one', 'To: Enter an e-mail address.'],
  ['There is no rule "x"; there are A, B', 'There is no rule "x"; there are A, B.'],
  ['constructor: is odd', 'Constructor: is odd.'],
])('the refusal %s is put in words', ([detail, expected]) => {
  expect(explain(detail, { hours: 'Hours', 'mail.to': 'To', 'mail.toColumn': 'Column' })).toBe(expected);
});

inBrowser('a refused value', () => {
  test('is explained at its field, which gets the focus, until it is changed', async () => {
    const { page, main, visit } = await setUpConsole();
    await visit('/monitors/MAILQ_STUCK');
    await fill(main, { 'Stale after (hours)': '0', 'Remind after (hours)': '2000' });
    await button(page, 'Save').click();
    await refuses(main, 'Remind after (hours)', 'Enter 1,000 or less.');
    await refuses(main, 'Stale after (hours)', 'Enter a number greater than 0.');
    expect(await main.innerText()).not.toMatch(/suppressHours|thresholds|<=/);
    await page.keyboard.type('1');
    await expect.poll(() => main.getByRole('alert').allInnerTexts()).toEqual(['Enter 1,000 or less.']);
  });

  test('is explained in a schedule, a template and a search too', async () => {
    const { page, main, visit } = await setUpConsole({ config: { tasks: { debts: { sql: 'select 1' } } } });
    await visit('/messages?refnoGroup=FV-12');
    await refuses(main, 'Mailing', 'whole number');

    await visit('/schedules/weekly');
    await fill(main, { Cron: RARELY, 'Report subject': 'Debts' });
    await button(page, 'Save').click();
    await refuses(main, 'Task', 'Choose a task');
    await field(page, 'Task').selectOption('debts');
    await button(page, 'Save').click();
    await refuses(main, 'Report to', 'unless "Report to column" is given');
    await button(page, 'Discard changes').click();
    await expect.poll(() => main.getByRole('alert').count()).toBe(0);

    await visit('/templates/3');
    await fill(main, { Subject: 'Hello', 'HTML body': '{% if x %}' });
    await button(page, 'Save').click();
    await refuses(main, 'HTML body', 'not closed');
  });

  test('is named, if it is a part of a cron expression or one of the parameters', async () => {
    const { page, main, visit } = await setUpConsole();
    await visit('/schedules/tidy');
    await field(page, 'Task').selectOption('archive');
    await fill(main, { Cron: RARELY });
    await button(page, 'Save').click();
    await refuses(main, 'Parameters', '"olderThanDays" must be a number of days');
    await fill(main, { Cron: '0 24 * * *', Parameters: '{"olderThanDays": 90}' });
    await button(page, 'Save').click();
    await refuses(main, 'Cron', 'The hour cannot be "24". Use * or 0 to 23');
  });

  test('in a link is explained too', async () => {
    const { main, visit } = await setUpConsole();
    const texts = {
      '/messages/abc': 'Not found. "abc" is not a message\'s number.',
      '/messages/export': 'Not found. "export" is not',
      [`/messages/${'9'.repeat(20)}`]: 'Not found. "999',
      '/templates/abc': 'Template number: "abc" is not a whole number',
      '/templates/x?version=1': 'Template number: "x" is not a whole number',
      [`/schedules/${'x'.repeat(101)}`]: 'Name: Use at most 100 characters.',
    };
    for (const [place, text] of Object.entries(texts)) {
      await visit(place);
      await shows(main.getByRole('alert'), text);
    }
  });

  test.for([
    ['Correct and requeue…', 'Requeue'],
    ['Send again…', 'Send again'],
  ])('is a To of one space, in %s', async ([opener, confirm]) => {
    const smtp = { script: refusing({ 'a@example.test': '550 5.1.1 No such user' }) };
    const { api, page, dialog, visit } = await setUpConsole({ smtp });
    const id = await enqueueDead(api);
    await visit(`/messages/${id}`);
    await button(page, opener).click();
    await fill(dialog, { To: ' ' });
    await button(dialog, confirm).click();
    await refuses(dialog, 'To', 'Fill in this field.');
    expect((await api.read('/v1/messages')).items).toMatchObject([{ id, state: 'D', repeat: 1 }]);
  });
});

inBrowser('a form', () => {
  test("lists the configured tasks, and names the service's time zone at each cron and date", async () => {
    const config = { timezone: 'Asia/Taipei', tasks: { debts: { sql: 'select 1' } } };
    const { page, visit } = await setUpConsole({ config });
    for (const [place, label] of [
      ['/messages', 'From'],
      ['/messages', 'Until'],
      ['/monitors/SKD_HEALTH', 'Cron'],
      ['/schedules/new', 'Cron'],
    ]) {
      await visit(place);
      await expect.poll(() => notesOf(page, label)).toContain('Time zone: Asia/Taipei.');
    }
    await expect
      .poll(() => field(page, 'Task').getByRole('option').allInnerTexts())
      .toEqual(['None: the job runs elsewhere', 'archive', 'debts']);
  });

  test('previews a valid template without an error', async () => {
    const { page, main, visit } = await setUpConsole();
    await visit('/templates/3');
    await fill(main, {
      'HTML body': '{{ ilość }} {{ lines.size }} {% for line in lines %}{{ line.price | times: qty }}{% endfor %}',
    });
    await shows(mailFrame(page), '[ilość] 1 4');
    expect(await page.getByRole('alert').count()).toBe(0);
  });
});

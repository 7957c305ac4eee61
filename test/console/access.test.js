import { expect, test } from 'vitest';
import { latch, setUp } from '../support/harness.js';
import { KEY } from '../support/process.js';
import {
  button,
  enqueueDead,
  field,
  inBrowser,
  link,
  openTab,
  RARELY,
  refusing,
  region,
  rows,
  setUpConsole,
  shows,
  signIn,
  withKey,
} from './browser.js';

const stored = (page) => page.evaluate(() => [Object.values(sessionStorage), localStorage.length, document.cookie]);

test('the console is served without a key, under a policy that allows only its own script', async () => {
  const { api } = await setUp('sqlite', { start: false });
  for (const [url, type] of Object.entries({ '/': 'html', '/console.js': 'javascript', '/console.css': 'css' })) {
    const { status, headers } = await api.as(null).get(url);
    expect([status, headers['content-type']]).toEqual([200, `text/${type}; charset=utf-8`]);
    expect(headers['content-security-policy']).toMatch(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
  }
});

inBrowser('signing in', () => {
  test('refuses a wrong key, and keeps a right one in the tab until signing out', async () => {
    const { api } = await setUp('sqlite');
    const page = await openTab();
    await page.goto(`${api.url}/#/templates`);
    await signIn(page, 'wrong');
    await shows(page.getByRole('alert'), 'The API key is not known');
    expect(await stored(page)).toEqual([[], 0, '']);

    await signIn(page, KEY);
    await shows(page.getByRole('main'), 'No templates yet');
    await page.reload();
    await button(page, 'Sign out').waitFor();
    expect(await stored(page)).toEqual([[KEY], 0, '']);

    await button(page, 'Sign out').click();
    await field(page, 'API key').waitFor();
    expect(await stored(page)).toEqual([[], 0, '']);
  });

  test('lets no key in while a proxy answers 503', async () => {
    const { api } = await setUp('sqlite');
    const page = await openTab();
    await page.goto(api.url);
    await page.route('**/v1/**', (route) => route.fulfill({ status: 503, body: 'Service Unavailable' }));
    await signIn(page, 'any key');
    await shows(page.getByRole('alert'), 'status 503');
    expect(await stored(page)).toEqual([[], 0, '']);
  });

  test('is asked for again when the key is no longer accepted', async () => {
    const { page, visit } = await setUpConsole();
    await visit('/runs');
    await page.evaluate(() => sessionStorage.setItem(sessionStorage.key(0), 'withdrawn'));
    await link(page, 'Monitors').click();
    await shows(page.getByRole('alert'), 'no longer accepts your key');
    await signIn(page, KEY);
    await shows(rows(page, 'Rules'), 'MAILQ_STUCK');
  });
});

inBrowser('a limited key', () => {
  test("sees its own company's mail, and is told why other pages are closed", async () => {
    const { api, page, main, visit } = await setUpConsole(withKey({ scopes: ['admin'], firma: ['ONE'] }));
    await api.enqueue({ firma: 'ONE', subject: 'Ours' });
    const theirs = await api.enqueue({ firma: 'TWO', subject: 'Theirs' });
    await visit('/');
    await region(page, 'Health').waitFor();
    expect(await page.getByRole('navigation', { name: 'Pages' }).getByRole('link').allInnerTexts()).toEqual([
      'Overview',
      'Messages',
    ]);
    expect(await page.getByRole('alert').count()).toBe(0);
    for (const place of [
      '/audit',
      '/suppressions',
      '/dead-letters',
      '/monitors',
      '/schedules',
      '/runs',
      '/templates',
    ]) {
      await visit(place);
      await shows(page.getByRole('alert'), 'Your key does not allow this.');
    }
    await visit('/messages');
    await shows(main, '1 message found');
    await shows(rows(page, 'Messages'), 'Ours');
    await visit(`/messages/${theirs}`);
    await shows(page.getByRole('alert'), `There is no message ${theirs}`);
  });

  test('that only reads is offered no change on any page', async () => {
    const smtp = { script: refusing({ 'a@example.test': '550 5.1.1 No such user' }) };
    const { api, page, main, visit } = await setUpConsole({ smtp, ...withKey({ scopes: ['read'] }) });
    const id = await enqueueDead(api);
    await api.ok(api.put('/v1/schedules/tidy', { cron: RARELY, task: 'archive', params: { olderThanDays: 90 } }));
    for (const subject of ['First', 'Second']) await api.ok(api.put('/v1/templates/3', { subject, text: 'Body' }));
    await api.ok(api.post('/v1/runs', { method: 'import' }), 201);
    const pages = {
      '/': ['Active'],
      '/messages?state=D': ['1 message found', 'Search', 'Export…'],
      [`/messages/${id}`]: ['No such user', 'Download .eml'],
      '/dead-letters': ['No such user'],
      '/suppressions': ['a@example.test', 'Search'],
      '/monitors/MAILQ_STUCK': ['Remind after'],
      '/schedules': ['tidy'],
      '/schedules/tidy': ['Report to'],
      '/runs': ['import', 'Search'],
      '/templates': ['Second'],
      '/templates/3?version=1': ['Version 1,'],
      '/templates/3': ['Version 2,'],
    };
    for (const [place, [text, ...buttons]] of Object.entries(pages)) {
      await visit(place);
      await shows(main, text);
      expect(await main.getByRole('button').allInnerTexts(), place).toEqual(buttons);
      expect(await page.getByRole('alert').count(), place).toBe(0);
    }
    expect(await field(page, 'Subject').isEditable()).toBe(false);
  });

  test('that only sends may cancel its own mail, but not requeue it', async () => {
    const options = withKey({ scopes: ['send'] });
    const smtp = { script: refusing({ 'a@example.test': '550 5.1.1 No such user' }) };
    const { api, page, visit } = await setUpConsole({ smtp, ...options });
    await visit(`/messages/${await enqueueDead(api.as(options.key))}`);
    const buttons = () => region(page, 'Diagnosis').getByRole('button').allInnerTexts();
    await expect.poll(buttons).toEqual(['Send again…', 'Cancel message…', 'Download .eml']);
  });

  test("that reads and sends may cancel and send again its own mail, and nobody else's", async () => {
    const options = withKey({ scopes: ['read', 'send'] });
    const smtp = { script: refusing({ 'a@example.test': '550 5.1.1 No such user' }) };
    const { api, page, dialog, outcome, visit } = await setUpConsole({ smtp, ...options });
    const limited = api.as(options.key);
    const [own, others] = [await enqueueDead(limited), await enqueueDead(api)];
    const owns = async (id) => (await limited.read(`/v1/me?message=${id}`)).ownsMessage;
    expect([await owns(own), await owns(others), await owns(99)]).toEqual([true, false, false]);
    const buttons = () => region(page, 'Diagnosis').getByRole('button').allInnerTexts();

    await visit(`/messages/${own}`);
    await expect.poll(buttons).toEqual(['Send again…', 'Cancel message…', 'Download .eml']);
    await button(page, 'Cancel message…').click();
    await button(dialog, 'Cancel message').click();
    await api.reaches(own, 'X');
    await button(page, 'Send again…').click();
    await button(dialog, 'Send again').click();
    await shows(outcome, 'A new message was made.');

    const asked = page.waitForResponse(`**/v1/me?message=${others}`);
    await visit(`/messages/${others}`);
    await asked;
    await shows(rows(page, 'History'), 'No such user');
    expect(await buttons()).toEqual(['Download .eml']);
  });

  test('that has one account must name it to requeue, and is offered no other', async () => {
    const smtp = { script: refusing({ 'a@example.test': '550 5.1.1 No such user' }) };
    const accounts = { NEWS: { from: 'news@example.test', capture: true } };
    const { api, page, dialog, visit } = await setUpConsole({
      smtp,
      ...withKey({ scopes: ['admin'], accounts: ['NEWS'] }, { accounts }),
    });
    const id = await enqueueDead(api);
    await visit('/dead-letters');
    await button(page, 'Requeue all…').click();
    await button(dialog, 'Requeue 1 message').click();
    await shows(dialog.getByRole('alert'), 'Fill in this field');
    expect(await dialog.getByRole('option').allInnerTexts()).toEqual(['Choose one', 'NEWS']);
    await field(dialog, 'Send from account').selectOption('NEWS');
    await button(dialog, 'Requeue 1 message').click();
    expect((await api.reaches(id, 'Y')).account).toBe('NEWS');
  });
});

inBrowser('a page without data', () => {
  test('says what is missing', async () => {
    const { main, visit } = await setUpConsole();
    const texts = {
      '/': '0 sent',
      '/messages': 'No messages yet',
      '/messages/7': 'There is no message 7',
      '/dead-letters': 'No dead letters',
      '/monitors/MAILQ_STUCK': 'Not checked yet',
      '/monitors/OTHER': 'There is no rule',
      '/schedules': 'No schedules yet',
      '/runs': 'No runs found',
      '/suppressions': 'No address is suppressed',
      '/audit?actor=nobody': 'No entry matches',
      '/audit': 'No change is on record',
      '/elsewhere': 'No such page',
      '/templates': 'No templates yet',
      '/messages/%E0': 'No such page',
    };
    for (const [place, text] of Object.entries(texts)) {
      await visit(place);
      await shows(main, text);
    }
  });

  test("shows that it is loading, then a proxy's error, and recovers on request", async () => {
    const { page, main, visit } = await setUpConsole();
    const answer = latch();
    const badGateway = (route) => answer.then(() => route.fulfill({ status: 502, body: '<h1>Bad Gateway</h1>' }));
    await page.route('**/v1/dead-letters', badGateway, { times: 1 });
    await visit('/dead-letters');
    await shows(main, 'Loading…');
    answer.open();
    await shows(page.getByRole('alert'), 'status 502');
    await button(page, 'Try again').click();
    await shows(main, 'No dead letters');
    expect(await page.getByRole('alert').count()).toBe(0);
  });

  test('stops saying that all is well when the service has gone', async () => {
    const { page, visit, close } = await setUpConsole();
    await visit('/');
    await shows(region(page, 'Health'), 'All is well');
    await close();
    await shows(page.getByRole('alert'), 'The service does not answer');
    expect(await region(page, 'Health').count()).toBe(0);
  });
});

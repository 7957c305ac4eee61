import { expect, test } from 'vitest';
import { latch, setUp } from '../support/harness.js';
import { KEY } from '../support/process.js';
import { button, field, inBrowser, link, openTab, region, rows, setUpConsole, shows, signIn } from './browser.js';

const key = 'a-limited-key-0123456789';
const withKey = (limits) => ({ key, start: false, config: { keys: [{ name: 'limited', key, ...limits }] } });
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
    for (const place of ['/', '/dead-letters', '/monitors', '/schedules', '/runs', '/templates']) {
      await visit(place);
      await shows(page.getByRole('alert'), 'Your key does not allow this. This call spans companies');
    }
    await visit('/messages');
    await shows(main, '1 message found');
    await shows(rows(page, 'Messages'), 'Ours');
    await visit(`/messages/${theirs}`);
    await shows(page.getByRole('alert'), `There is no message ${theirs}`);
  });

  test('that only reads is told which scope a change needs', async () => {
    const { api, page, visit } = await setUpConsole(withKey({ scopes: ['read'] }));
    await visit('/');
    await button(page, 'Pause SYS').click();
    await shows(page.getByRole('alert'), 'needs a key with the scope admin');
    expect((await api.account()).paused).toBe(false);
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

import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { owned, setUp } from '../support/harness.js';
import { listen } from '../support/net.js';
import { button, enqueueDead, fill, inBrowser, mailFrame, openTab, setUpConsole, shows } from './browser.js';

const MARKUP = `"'><img src=x onerror=alert(1)><u>x</u>`;

/** Counts connections, not requests, since a preconnect already tells a sender that the mail was opened. */
async function startTracker() {
  const tracker = { connections: 0 };
  const server = createServer((socket) => {
    tracker.connections++;
    socket.end('HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n');
  });
  return Object.assign(tracker, { url: `http://127.0.0.1:${(await owned(listen(server))).port}` });
}

const trackingMail = (url) => `<html><head>
  <meta http-equiv="refresh" content="0;url=${url}/refresh"><base href="${url}/" target="_top">
  <link rel="stylesheet" href="${url}/style"><link rel="preconnect" href="${url}"><link rel="prefetch" href="${url}/next">
  <style>@import "${url}/import"; @font-face { font-family: f; src: url(${url}/font) } p { font-family: f; background: url(${url}/css) }</style>
  <script src="${url}/script"></script></head>
  <body background="${url}/background" onload="document.body.textContent = 'A script ran'">
  <p style="color: rgb(1, 2, 3)">Dear customer</p><script>document.body.textContent = 'A script ran'</script>
  <a href="${url}/link" ping="${url}/ping" target="_self">Plain link</a> <a href="${url}/tab" target="_blank">New tab</a>
  <form action="${url}/form"><button>Send form</button></form>
  <img src="${url}/image" srcset="${url}/srcset 2x"><input type="image" src="${url}/input">
  <video src="${url}/video" poster="${url}/poster" autoplay></video><object data="${url}/object"></object>
  <iframe src="${url}/frame"></iframe><iframe srcdoc="<link rel=preconnect href=${url}>"></iframe>
  <svg><image href="${url}/svg"/></svg><noscript><link rel="preconnect" href="${url}"></noscript>
  <div><template shadowrootmode="open"><link rel="preconnect" href="${url}"></template></div>
  </body></html>`;

inBrowser('what other people wrote', () => {
  test('stays text in every field', async () => {
    const reply = `550 5.1.1 ${MARKUP}`;
    const key = 'key-with-a-strange-name-0123';
    const { api, page, main, dialog, visit } = await setUpConsole({
      smtp: { script: (step) => (step === 'rcpt' ? reply : undefined) },
      config: { keys: [{ name: '<u>key</u>', key, scopes: ['admin'] }] },
    });
    const named = (mailbox) => `"<u>${mailbox}</u>" <${mailbox}@example.test>`;
    const [to, cc, bcc, replyTo] = ['to', 'cc', 'bcc', 'reply'].map(named);
    const short = { firma: '<u>firma', mpk: '<u>mpk', login: '<u>login', prx: '<u>p', oddzial: '<u>o', rolasys: '<u>' };
    const attachments = [{ filename: '<u>file.txt', content: 'eA==' }];
    const id = await enqueueDead(api, { to, cc, bcc, replyTo, subject: MARKUP, text: MARKUP, attachments, ...short });
    const other = api.as(key);
    const schedule = encodeURIComponent(MARKUP);
    await other.ok(other.put(`/v1/schedules/${schedule}`, { cron: '0 3 * * *' }));
    await other.ok(
      other.post('/v1/runs', { method: MARKUP, source: '<u>source', param1: '<u>param', error: '<u>error' }),
      201,
    );
    await other.ok(other.put('/v1/templates/5', { subject: MARKUP, text: MARKUP }));
    await other.ok(other.put('/v1/monitors/SKD_HEALTH', { recipients: to }));
    await other.ok(other.post('/v1/accounts/SYS/pause'));
    await other.ok(other.put('/v1/suppressions/jan@example.test', { detail: MARKUP }));

    const pages = {
      '/': ['Paused by <u>key</u>'],
      '/messages': [MARKUP, reply, to, '<u>firma'],
      [`/messages/${id}`]: [MARKUP, reply, to, cc, bcc, replyTo, 'file.txt', ...Object.values(short)],
      [`/messages?refno=${schedule}`]: ['Nothing was searched'],
      '/monitors': [to],
      '/monitors/MAILQ_STUCK': [MARKUP, reply],
      '/monitors/SKD_HEALTH': [MARKUP, '<u>error'],
      '/schedules': [MARKUP],
      [`/schedules/${schedule}`]: [MARKUP, '<u>source'],
      '/runs': [MARKUP, '<u>source', '<u>param', '<u>error'],
      '/templates': [MARKUP, '<u>key</u>'],
      '/templates/5': [MARKUP, '<u>key</u>'],
      '/suppressions': [MARKUP],
      '/audit': [MARKUP, '<u>key</u>'],
      '/dead-letters': ['<img src=x'],
    };
    for (const [place, texts] of Object.entries(pages)) {
      await visit(place);
      for (const text of texts) await shows(main, text);
      expect(await page.locator('u, img').count(), place).toBe(0);
    }
    await button(page, 'Requeue…').click();
    await shows(dialog, '<img src=x');
    expect(await page.locator('u, img').count()).toBe(0);
  });

  test.for(['message', 'template'])('runs nothing and reaches no server from the preview of a %s', async (kind) => {
    const tracker = await startTracker();
    const { api, page, visit } = await setUpConsole({ start: false });
    const html = trackingMail(tracker.url);
    if (kind === 'message') await visit(`/messages/${await api.enqueue({ html })}`);
    else await visit('/templates/1').then(() => fill(page, { 'HTML body': html }));
    const place = page.url();

    const mail = mailFrame(page);
    await shows(mail, 'Dear customer');
    for (const text of ['Plain link', 'New tab', 'Send form']) await mail.getByText(text).click();
    await expect.poll(() => mail.evaluate(() => document.readyState)).toBe('complete');

    expect(await mail.locator('p').evaluate((element) => getComputedStyle(element).color)).toBe('rgb(1, 2, 3)');
    expect(await mail.getByText('Plain link').getAttribute('title')).toBe(`${tracker.url}/link`);
    expect(await page.locator('iframe').getAttribute('sandbox')).toBe('');
    expect([page.url(), page.context().pages().length]).toEqual([place, 1]);
    expect(tracker.connections).toBe(0);

    // The tracker can be reached, so its silence was the preview's doing.
    await (await openTab()).goto(tracker.url);
    expect(tracker.connections).toBeGreaterThan(0);
  });
});

inBrowser('the API reference', () => {
  test('renders with nothing blocked, and nothing from outside', { timeout: 180_000 }, async () => {
    const { api } = await setUp('sqlite', { start: false });
    const page = await openTab();
    const errors = [];
    const origins = new Set();
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
    page.on('request', (request) => request.url().startsWith('http') && origins.add(new URL(request.url()).origin));
    await page.goto(`${api.url}/docs`);
    await page.getByText('Search messages', { exact: true }).click({ timeout: 90_000 });
    await button(page, 'Try it out').waitFor({ timeout: 90_000 });
    expect(errors).toEqual([]);
    expect([...origins]).toEqual([api.url]);
  });
});

// The operator keeps their place, and the page keeps up with the service.
import { expect, test } from 'vitest';
import { button, field, fill, holds, inBrowser, refuses, region, rows, setUpConsole, shows } from './browser.js';

const scrolled = (page) => page.evaluate(() => scrollY);
const isBackAt = (page, position) =>
  expect.poll(async () => Math.abs((await scrolled(page)) - position)).toBeLessThan(2);

inBrowser('Back', () => {
  test('returns to the same results, scroll position and link, with the new state of the message', async () => {
    const { api, page, main, dialog, visit } = await setUpConsole({ start: false });
    const ids = await api.enqueueMany(120, { sendAt: new Date(Date.now() + 3_600_000).toISOString() });
    await visit('/messages?state=N');
    await shows(main, '50 messages found');
    await button(page, 'Search further back').click();
    await shows(main, '100 messages found');
    const row = rows(page, 'Messages').nth(80);
    await row.scrollIntoViewIfNeeded();
    const position = await scrolled(page);
    expect(position).toBeGreaterThan(1000);

    await row.getByRole('link').click();
    await button(page, 'Cancel message…').click();
    await button(dialog, 'Cancel message').click();
    await shows(region(page, 'Diagnosis'), 'Cancelled');
    await page.goBack();
    await shows(main, '100 messages found');
    await isBackAt(page, position);
    await shows(row, 'Cancelled');
    expect(await page.evaluate(() => document.activeElement.hash)).toBe(`#/messages/${ids.at(-81)}`);
  });

  test.for([
    ['/suppressions', 'Suppressions'],
    ['/audit', 'Audit trail'],
  ])('returns as far down %s as it was opened', async ([place, table]) => {
    const { api, page, visit } = await setUpConsole({ start: false });
    for (let n = 0; n < 60; n++) await api.ok(api.put(`/v1/suppressions/n${n}@example.test`, {}));
    await visit(place);
    await button(page, 'Show more').click();
    await rows(page, table).nth(59).scrollIntoViewIfNeeded();
    const position = await scrolled(page);
    await visit('/templates');
    await shows(page.getByRole('main'), 'No templates yet');
    await page.goBack();
    await expect.poll(() => rows(page, table).count()).toBe(60);
    await isBackAt(page, position);
  });
});

inBrowser('a dialog for something new', () => {
  test.for([
    ['/templates', 'New template…', 'REFNO_TEMPLATE', 'FV-12', 'Enter a whole number'],
    ['/templates', 'New template…', 'REFNO_TEMPLATE', '9'.repeat(20), '64'],
    ['/schedules', 'New schedule…', 'Name', 'x'.repeat(101), 'Use at most 100 characters.'],
    ['/schedules', 'New schedule…', 'Name', '..', 'more than dots'],
    ['/suppressions', 'Suppress an address…', 'Address', 'jan kowalski@example.test', 'address'],
  ])('on %s stays open on a bad value (%$)', async ([place, opener, label, value, problem]) => {
    const { page, dialog, visit } = await setUpConsole({ start: false });
    await visit(place);
    await button(page, opener).click();
    await fill(dialog, { [label]: value });
    await page.keyboard.press('Enter');
    await refuses(dialog, label, problem);
    await holds(dialog, label, value);
    expect(new URL(page.url()).hash).toBe(`#${place}`);
  });
});

inBrowser('an open page', () => {
  test('of a monitor follows its hits and checks, and keeps what is being typed', async () => {
    const { api, page, main, visit } = await setUpConsole();
    await visit('/monitors/SKD_HEALTH');
    await fill(main, { Recipients: 'half@' });
    await api.ok(api.post('/v1/runs', { method: 'import', error: 'The disk is full' }), 201);
    await api.ok(api.post('/v1/monitors/SKD_HEALTH/run'));
    await shows(rows(page, 'Hits'), 'The disk is full');
    await shows(rows(page, 'Past checks'), 'no recipients');
    await page.keyboard.type('example.test');
    await holds(main, 'Recipients', 'half@example.test');
  });

  test('of runs follows them', async () => {
    const { api, page, main, visit } = await setUpConsole();
    await visit('/runs');
    await shows(main, 'No runs found');
    const { id } = await api.ok(api.post('/v1/runs', { method: 'import' }), 201);
    await shows(rows(page, 'Runs'), 'Running');
    await api.ok(api.patch(`/v1/runs/${id}`, { status: 'OK' }));
    await shows(rows(page, 'Runs'), 'OK');
  });

  test('of the overview keeps its chart as fresh as its accounts', async () => {
    const { page, visit } = await setUpConsole();
    const calls = { '/v1/activity': 0, '/v1/accounts': 0 };
    page.on('request', (request) => calls[new URL(request.url()).pathname]++);
    await visit('/');
    await expect.poll(() => calls['/v1/accounts']).toBeGreaterThanOrEqual(3);
    expect(calls['/v1/activity']).toBeGreaterThanOrEqual(2);
  });
});

inBrowser('a monitor with many hits', () => {
  test('has its settings within reach on a phone, and shows the rest on request', async () => {
    const smtp = { script: (step) => (step === 'rcpt' ? '550 5.1.1 No such user' : undefined) };
    const { api, page, visit } = await setUpConsole({ smtp });
    for (const id of await api.enqueueMany(500)) await api.reaches(id, 'D');
    await page.setViewportSize({ width: 360, height: 740 });
    await visit('/monitors/MAILQ_STUCK');
    await shows(region(page, 'Hits now'), '5 of 500');
    expect((await field(page, 'Recipients').boundingBox()).y).toBeLessThan(3 * 740);
    await button(page, 'Show 500').click();
    await expect.poll(() => rows(page, 'Hits').count()).toBe(500);
    await button(page, 'Show 5').click();
    await expect.poll(() => rows(page, 'Hits').count()).toBe(5);
  });
});

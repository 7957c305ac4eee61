import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium, firefox } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished } from 'vitest';
import { setUp } from '../support/harness.js';
import { KEY } from '../support/process.js';
import { findProgram } from '../support/programs.js';

// With FIREFOX set to its program, the tests run in an ordinary Firefox, through WebDriver BiDi.
export const { FIREFOX } = process.env;
const executablePath = FIREFOX ?? findProgram('chromium');
let browser;
let downloadsPath;

/** A suite with a browser, skipped where there is none.  */
export function inBrowser(name, suite) {
  describe.skipIf(!executablePath)(name, () => {
    beforeAll(async () => {
      downloadsPath = mkdtempSync(join(tmpdir(), 'outbox-downloads-'));
      browser = await (FIREFOX
        ? firefox.launch({ executablePath, downloadsPath, channel: 'moz-firefox' })
        : chromium.launch({ executablePath, downloadsPath }));
    });
    afterAll(async () => {
      await browser?.close();
      rmSync(downloadsPath, { recursive: true, force: true });
    });
    suite();
  });
}

/** A tab of its own. An exception that the page does not catch fails the test. */
export async function openTab() {
  const context = await browser.newContext({ locale: 'en-GB', timezoneId: 'UTC' });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  const crashes = [];
  // Firefox also reports here each load that the content security policy has blocked.
  page.on(
    'pageerror',
    ({ message }) => /settings blocked|content blocked|Content-Security-Policy/.test(message) || crashes.push(message),
  );
  onTestFinished(async () => {
    await context.close();
    expect(crashes).toEqual([]);
  });
  return page;
}

export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const link = (within, name) => within.getByRole('link', { name, exact: true });
export const field = (within, name) => within.getByLabel(name, { exact: true });
export const region = (page, name) => page.getByRole('region', { name, exact: true });
export const rows = (page, name) => page.getByRole('table', { name, exact: true }).locator('tbody tr');
export const mailFrame = (page) => page.frameLocator('iframe').locator('body');

/** Waits for an element to hold a text. */
export const shows = (locator, text) => expect.poll(() => locator.allInnerTexts().then(String)).toContain(text);

/** Waits for a notice to hold a text in a tone, such as `good` or `bad`. */
export const says = (within, tone, text) => shows(within.locator(`.notice.${tone}`), text);

/** What a screen reader says of a field after its label: its problem, and its hint. */
export const notesOf = (within, name) =>
  field(within, name).evaluate((control) =>
    (control.getAttribute('aria-describedby') ?? '')
      .split(' ')
      .map((id) => document.getElementById(id)?.textContent)
      .join(' '),
  );

export async function refuses(within, name, text) {
  await expect.poll(() => notesOf(within, name)).toContain(text);
  expect(await field(within, name).getAttribute('aria-invalid')).toBe('true');
}

export const holds = (within, name, value) => expect.poll(() => field(within, name).inputValue()).toBe(value);

/** Presses a button, and returns the text of the file that it saves under this name. */
export async function downloadedBy(control, filename) {
  if (FIREFOX) {
    // Over BiDi, Playwright does not report the download of a blob.
    const path = join(downloadsPath, filename);
    await control.click();
    await expect.poll(() => statSync(path).size).toBeGreaterThan(0);
    return readFileSync(path, 'utf8');
  }
  const [download] = await Promise.all([control.page().waitForEvent('download'), control.click()]);
  expect(download.suggestedFilename()).toBe(filename);
  return readFileSync(await download.path(), 'utf8');
}

export async function quickFind(page, text) {
  await field(page, 'Find a message').fill(text);
  await page.keyboard.press('Enter');
}

/** Options for `setUpConsole`, to sign in with a key that has these limits. */
export function withKey(limits, config) {
  const key = 'a-limited-key-0123456789';
  return { key, config: { ...config, keys: [{ name: 'limited', key, ...limits }] } };
}

/** A cron expression that is not due while a test runs. */
export const RARELY = '0 3 29 2 *';

export async function fill(within, values) {
  for (const [name, value] of Object.entries(values)) {
    // In Firefox, Playwright adds to the value of a number field, so that is deleted first.
    if (FIREFOX) for (const key of ['ControlOrMeta+A', 'Delete']) await field(within, name).press(key);
    await field(within, name).fill(value);
  }
}

export async function signIn(page, key) {
  await field(page, 'API key').fill(key);
  await page.keyboard.press('Enter');
}

/** The service as `setUp` starts it, and a tab that `visit` signs in on its first call. */
export async function setUpConsole({ key = KEY, engine = 'sqlite', ...options } = {}) {
  const world = await setUp(engine, options);
  const page = await openTab();
  async function visit(place) {
    const isFirst = page.url() === 'about:blank';
    await page.goto(`${world.api.url}/#${place}`);
    if (isFirst) await signIn(page, key);
    await page.getByRole('navigation', { name: 'Pages' }).waitFor();
  }
  return {
    ...world,
    page,
    main: page.getByRole('main'),
    dialog: page.getByRole('dialog'),
    outcome: page.getByRole('status', { name: 'Outcome' }),
    visit,
  };
}

/** A mail server's script that refuses some addresses for good. */
export const refusing =
  (replies) =>
  (step, { address }) =>
    step === 'rcpt' ? replies[address] : undefined;

export async function enqueueDead(api, fields) {
  const id = await api.enqueue(fields);
  await api.reaches(id, 'D');
  return id;
}

import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished } from 'vitest';
import { setUp } from '../support/harness.js';
import { KEY } from '../support/process.js';
import { findProgram } from '../support/programs.js';

const executablePath = findProgram('chromium');
let browser;

/** A suite with a browser, skipped where there is none.  */
export function inBrowser(name, suite) {
  describe.skipIf(!executablePath)(name, () => {
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath });
    });
    afterAll(() => browser?.close());
    suite();
  });
}

/** A tab of its own. An exception that the page does not catch fails the test. */
export async function openTab() {
  const context = await browser.newContext({ locale: 'en-GB', timezoneId: 'UTC' });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  const crashes = [];
  page.on('pageerror', (error) => crashes.push(error.message));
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

export async function fill(within, values) {
  for (const [name, value] of Object.entries(values)) await field(within, name).fill(value);
}

export async function signIn(page, key) {
  await field(page, 'API key').fill(key);
  await page.keyboard.press('Enter');
}

/** The service as `setUp` starts it, and a tab that `visit` signs in on its first call. */
export async function setUpConsole({ key = KEY, ...options } = {}) {
  const world = await setUp('sqlite', options);
  const page = await openTab();
  async function visit(place) {
    const isFirst = page.url() === 'about:blank';
    await page.goto(`${world.api.url}/#${place}`);
    if (isFirst) await signIn(page, key);
    await button(page, 'Sign out').waitFor();
  }
  return { ...world, page, main: page.getByRole('main'), dialog: page.getByRole('dialog'), visit };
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

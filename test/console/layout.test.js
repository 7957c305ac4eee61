// With SCREENSHOTS set to a folder, this also saves a picture of every page there.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { button, FIREFOX, field, inBrowser, mailFrame, shows } from './browser.js';
import { setUpExampleDay } from './example-day.js';

const FOLDER = process.env.SCREENSHOTS;
const SCREENS = { desktop: { width: 1200, height: 760 }, phone: { width: 360, height: 740 } };

/** Makes the window as tall as the page, since a frame that is out of sight is not drawn. */
async function photograph(page, name) {
  const { width, height } = page.viewportSize();
  await page.setViewportSize({ width, height: await page.evaluate(() => document.documentElement.scrollHeight) });
  await page.screenshot({ path: join(FOLDER, `${name}.png`) });
  await page.setViewportSize({ width, height });
}

inBrowser('every page', () => {
  test('fits a desktop and a phone, follows the colour scheme and logs no error', { timeout: 180_000 }, async () => {
    const { api, page, main, dialog, visit, dead } = await setUpExampleDay();
    const errors = [];
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
    page.on('request', (request) => request.url().startsWith(api.url) || errors.push(request.url()));

    async function inspect(name) {
      for (const [screen, size] of Object.entries(SCREENS)) {
        await page.setViewportSize(size);
        const backgrounds = new Set();
        for (const colorScheme of ['dark', 'light']) {
          await page.emulateMedia({ colorScheme });
          const [width, background] = await page.evaluate(() => [
            document.documentElement.scrollWidth,
            getComputedStyle(document.body).backgroundColor,
          ]);
          expect(width, `${name} on a ${screen}`).toBeLessThanOrEqual(size.width);
          backgrounds.add(background);
          if (FOLDER) await photograph(page, `${name}-${screen}-${colorScheme}`);
        }
        // Playwright cannot change an ordinary Firefox's colour scheme.
        expect(backgrounds.size).toBe(FIREFOX ? 1 : 2);
      }
    }

    const pages = {
      overview: ['/', 'Paused by'],
      search: ['/messages?refnoTemplate=10', '4 messages found'],
      message: [`/messages/${dead}`, 'Remote images'],
      monitors: ['/monitors', 'SKD_MISSED'],
      monitor: ['/monitors/MAILQ_STUCK', 'A notice was created'],
      schedules: ['/schedules', 'exchange-rates'],
      schedule: ['/schedules/archive', 'outbox'],
      runs: ['/runs', 'stock-count'],
      templates: ['/templates', 'Invoice'],
      template: ['/templates/10', 'Remote images'],
      'template-version': ['/templates/10?version=1', 'Remote images'],
      suppressions: ['/suppressions', 'Asked by phone'],
      audit: ['/audit', 'it@example.com'],
      'dead-letters': ['/dead-letters', 'The mailbox has moved'],
    };
    for (const [name, [place, text]] of Object.entries(pages)) {
      await visit(place);
      await shows(main, text);
      await expect.poll(() => page.getByText('Loading…').count()).toBe(0);
      if (await page.locator('iframe').count()) await shows(mailFrame(page), 'Dear');
      await inspect(name);
    }
    await button(page, 'Requeue…').first().click();
    await shows(dialog, 'Requeue 2 messages');
    await inspect('bulk-requeue');
    await button(dialog, 'Close').click();
    await button(page, 'Sign out').click();
    await field(page, 'API key').waitFor();
    await inspect('sign-in');
    expect(errors).toEqual([]);
  });
});

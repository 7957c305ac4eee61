import { expect, test } from 'vitest';
import { button, downloadedBy, inBrowser, mailFrame, setUpConsole, shows } from './browser.js';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const SVG = btoa('<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>');

async function open(kind, content) {
  const world = await setUpConsole({ start: false });
  const { api, visit } = world;
  if (kind === 'message') await visit(`/messages/${await api.enqueue({ text: null, ...content })}`);
  else await api.ok(api.put('/v1/templates/1', { subject: 'Hello', ...content })).then(() => visit('/templates/1'));
  return world;
}

inBrowser('the HTML of', () => {
  test.for(['message', 'template'])('a %s is entered, scrolled and left by keyboard', async (kind) => {
    const { page } = await open(kind, {
      html: `${'<p>A line</p>'.repeat(100)}<a href="https://example.test/pay">Pay</a>`,
    });
    const mail = mailFrame(page);
    await shows(mail, 'A line');
    const isInside = () => mail.evaluate(() => document.hasFocus());
    await button(page, kind === 'message' ? 'Download .eml' : 'Save').focus();
    await page.keyboard.press('Tab');
    await expect.poll(isInside).toBe(true);
    await page.keyboard.press('PageDown');
    await expect.poll(() => mail.evaluate(() => scrollY)).toBeGreaterThan(0);

    await page.keyboard.press('Tab');
    const shownAfterLink = () => mail.getByText('Pay').evaluate((link) => getComputedStyle(link, '::after').content);
    await expect.poll(shownAfterLink).toMatch(/example\.test\/pay|attr\(title\)/);
    await page.keyboard.press('Tab');
    await expect.poll(isInside).toBe(false);
  });

  test.for(['message', 'template'])('a %s shows its attached images', async (kind) => {
    const attachments = [
      { filename: 'terms.txt', content: 'eA==' },
      { filename: 'logo.png', cid: 'logo@erp', content: PIXEL },
      { filename: 'stamp.svg', cid: 'stamp', content: SVG },
    ];
    const html = '<img src="cid:logo@erp"><img src="CID:logo%40erp"><img src="cid:stamp"><p>See cid:stamp</p>';
    const { page } = await open(kind, { html, attachments });
    const widths = () => mailFrame(page).evaluate(() => [...document.images].map((image) => image.naturalWidth));
    await expect.poll(widths).toEqual([1, 1, 7]);
    await shows(mailFrame(page), 'See cid:stamp');
  });

  test('a template shows the images of its layout, and of the parts of that', async () => {
    const { api, page, visit } = await setUpConsole({ start: false });
    const save = (number, html, attachments) =>
      api.ok(api.put(`/v1/templates/${number}`, { subject: 'Hello', html, attachments }));
    await save(901, '<img src="cid:stamp">', [{ filename: 'stamp.svg', cid: 'stamp', content: SVG }]);
    await save(900, '<img src="cid:logo">{% block %}{% endblock %}{% render 901 %}', [
      { filename: 'logo.png', cid: 'logo', content: PIXEL },
    ]);
    await save(1, '{% layout 900 %}Body');
    await visit('/templates/1');
    const widths = () => mailFrame(page).evaluate(() => [...document.images].map((image) => image.naturalWidth));
    await expect.poll(widths).toEqual([1, 7]);
  });
});

inBrowser('an attachment', () => {
  test('is downloaded', async () => {
    const { page } = await open('message', { text: 'Body', attachments: [{ filename: 'terms.txt', content: 'eA==' }] });
    expect(await downloadedBy(button(page, 'terms.txt (1 byte)'), 'terms.txt')).toBe('x');
  });
});

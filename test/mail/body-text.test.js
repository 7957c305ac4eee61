import { expect, test } from 'vitest';
import { attachmentType } from '../../src/mail/attachments.js';
import { asHtml } from '../../src/mail/body-text.js';
import { fitForMail } from '../../src/mail/html.js';

test.each([
  'Klasa towaru <B>',
  'Rozmiar <P> albo <I>, dział <HR>',
  'Write to <jan@example.test>',
  'a <b and c> d',
  'Smith&Sons; R&D; https://example.test/?a=1&copy=2',
])('%j is plain text', (body) => expect(asHtml(body)).toBeUndefined());

test.each([
  'Kwota&nbsp;100&nbsp;z&#322;',
  '<p>One\ntwo',
  'One<BR>\ntwo',
  '<html>\n<body>One\ntwo</body></html>',
  '\n <P>One</P>\n',
])('%j is HTML as it stands', (body) => expect(asHtml(body).trim()).toBe(body.trim()));

test.each([
  ['One\r\ntwo\r\n\r\n<b>Sales</b>\r\n', 'One<br>\ntwo<br>\n<br>\n<b>Sales</b>\r\n'],
  ['Jan <jan@example.test>\n<a\nhref="x">Site</a>', 'Jan &lt;jan@example.test&gt;<br>\n<a\nhref="x">Site</a>'],
  ['One\ntwo\n<table>\n<tr><td>Sales</td></tr></table>', 'One<br>\ntwo\n<table>\n<tr><td>Sales</td></tr></table>'],
])('the lines of %j survive', (body, html) => expect(asHtml(body)).toBe(html));

test.each([
  ['a.csv', 'żółć', 'text/csv; charset=utf-8'],
  ['a.txt', Buffer.from([0xbf, 0xf3]), 'text/plain'],
  ['a.txt', Buffer.from('ab', 'utf16le'), 'text/plain'],
  ['a.ics', 'BEGIN:VCALENDAR\r\nMETHOD:REQUEST\r\n', 'text/calendar; charset=utf-8; method=REQUEST'],
  ['a.pdf', 'text', 'application/pdf'],
])('%s holding %j is labelled %s', (filename, content, type) => {
  expect(attachmentType({ filename, content: Buffer.from(content) })).toBe(type);
});

test('HTML declares UTF-8, and each distinct data: image becomes one part', () => {
  const image = `data:image/png;base64,${btoa('png')}`;
  const { html, images } = fitForMail(
    `<META http-equiv=Content-Type content="text/html; charset=windows-1250"><img src="${image}"><td style="background:url(${image})">charset=big5`,
  );
  expect(images).toMatchObject([{ contentType: 'image/png', content: Buffer.from('png') }]);
  const link = `cid:${images[0].cid}`;
  expect(html).toBe(
    `<META http-equiv=Content-Type content="text/html; charset=utf-8"><img src="${link}"><td style="background:url(${link})">charset=big5`,
  );
});

import * as fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { exactCopies, TEXT_COLUMNS, textPart, withExactText } from '../../src/services/erp-table/exact-text.js';
import { checkAsStored } from '../../src/services/intake/draft.js';
import { NO_SQL_SERVER, updateRow } from '../support/erp.js';
import { setUp } from '../support/harness.js';

const POLISH = 'Zażółć gęślą jaźń';
const CHINESE = '對帳單已寄出';

/** What a varchar column keeps. Like SQL Server, it takes a look-alike before a question mark. */
function asStored(given, codePage) {
  const fits = (text) => iconv.decode(iconv.encode(text, codePage), codePage) === text;
  const nearest = (letter) => [letter, letter.normalize('NFD')[0].replace('ł', 'l')].find(fits) ?? '?';
  const text = [...given].map(nearest).join('');
  return { text, length: iconv.encode(text, codePage).length };
}

const textsOf = (textFor) => Object.fromEntries(TEXT_COLUMNS.map((column) => [column, textFor(column)]));

describe.each([
  { codePage: 'cp1250', native: POLISH, foreign: CHINESE },
  { codePage: 'cp950', native: CHINESE, foreign: POLISH },
])('in code page $codePage', ({ codePage, native, foreign }) => {
  const store = (given) => textsOf((column) => asStored(given[column], codePage).text);

  test('any text comes back whole', async () => {
    const text = fc.string({
      unit: fc.oneof(fc.constantFrom(...`${POLISH}${CHINESE}?😊`), fc.string({ unit: 'grapheme', maxLength: 1 })),
    });
    await fc.assert(
      fc.property(fc.record(textsOf(() => text)), (given) => {
        const stored = store(given);
        expect(withExactText(stored, exactCopies(given, stored)).row).toEqual(given);
      }),
    );
  });

  test('only a column that lost something is copied', () => {
    const given = { ...textsOf(() => native), SUBJECT: foreign };
    expect(exactCopies(given, store(given))).toMatchObject([{ kind: 'SUBJECT', content: foreign }]);
  });

  test('a later edit wins in its own column, and takes the plain alternative with it', () => {
    const given = textsOf(() => foreign);
    const stored = store(given);
    const parts = [...exactCopies(given, stored), textPart('alternative', 'Plain', stored.MAIL_CONTENT)];
    expect(withExactText(stored, parts).alternative).toBe('Plain');
    expect(withExactText({ ...stored, MAIL_CONTENT: native }, parts)).toEqual({
      row: { ...given, MAIL_CONTENT: native },
    });
  });

  test('a value that is searched by must survive as it is', () => {
    const check = (firma) => () => checkAsStored('firma', 'FIRMA', firma, asStored(firma, codePage));
    expect(check(native)).not.toThrow();
    expect(check(foreign)).toThrow(/firma.*code page/);
  });
});

test('a length is counted in the bytes of the code page', () => {
  expect(() => checkAsStored('prx', 'PRX', 'żółćę', asStored('żółćę', 'cp1250'))).not.toThrow();
  expect(() => checkAsStored('prx', 'PRX', '對帳單', asStored('對帳單', 'cp950'))).toThrow(/6 bytes.*limit is 5/);
});

describe.skipIf(NO_SQL_SERVER)("text outside the server's code page", () => {
  test('reaches the recipient and the API whole, until its column is edited', async () => {
    const { api, database, smtp } = await setUp('mssql');
    const text = `${POLISH} ${CHINESE} 😊 O'Neil`;
    const message = { to: '王小明 <wang@example.test>', subject: text, html: `<p>${text.repeat(200)}</p>`, text };
    const id = await api.enqueue(message);
    expect(await api.reaches(id, 'Y')).toMatchObject(message);
    expect((await api.read('/v1/messages')).items).toMatchObject([{ subject: text }]);
    expect((await database.query('select SUBJECT as kept from _send'))[0].kept).not.toBe(text);
    expect(await smtp.parsed()).toMatchObject({
      subject: text,
      html: message.html,
      text,
      to: { value: [{ name: '王小明' }] },
    });

    await updateRow(database, id, `SUBJECT = 'Edited', ACH = '0'`);
    await expect.poll(() => smtp.messages.length).toBe(2);
    expect(await smtp.parsed(1)).toMatchObject({ subject: 'Edited', html: message.html });
  });

  test('is refused in a value that is searched by', async () => {
    const { api } = await setUp('mssql', { start: false });
    const message = { to: 'a@example.test', subject: 'Hello', text: 'Body', firma: 'ł對😊' };
    expect((await api.ok(api.post('/v1/messages', message), 400)).detail).toMatch(/firma.*code page/);
  });
});

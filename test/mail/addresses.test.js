import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readAddresses } from '../../src/mail/addresses.js';

const addresses = (typed) => readAddresses(typed).good.map(({ address }) => address);
const BOTH = ['jan@firma.test', 'ola@firma.test'];

test.each([
  'jan@firma.test;ola@firma.test',
  ' jan@firma.test; ola@firma.test, ;',
  'jan@firma.test\r\nola@firma.test\r\n',
  'jan@firma.test ola@firma.test',
  'jan@firma.test\tola@firma.test',
  'jan@firma.test；ola@firma.test',
  'jan＠firma.test、ola@firma.test',
  '\u00a0jan@firma.test\u00a0\u200bola@firma.test',
  '\'jan@firma.test\'; "ola@firma.test"',
  'mailto:jan@firma.test, <ola@firma.test>',
  'jan@firma.test <mailto:jan@firma.test>; ola@firma.test.',
  'jan@firma.test (Jan), Lis, Ola <ola@firma.test>',
  'PHU "Alfa <jan@firma.test>; PHU "Beta" <ola@firma.test>',
  'Jan <jan@firma.test> (biuro), Ola <ola@firma.test> (kadry)',
  'jan@firma.test\r\nOla <ola@firma.test>',
  'jan@firma.test\r\n<ola@firma.test>',
  '"jan@firma.test" <jan@firma.test>; Ola @ Firma <ola@firma.test>',
  'jan@FIRMA.test; JAN@firma.test; ola@firma.test',
  'Jan (jan@firma.test) <jan@firma.test>; Ola<ola@firma.test>',
])('reads %j as two addresses', (typed) => {
  expect(readAddresses(typed).bad).toEqual([]);
  expect(addresses(typed)).toEqual(BOTH);
});

test.each([
  ['"Lis, Ola" <ola@firma.test>', 'Lis, Ola'],
  ['Żuk, Łucja <ola@firma.test>', 'Żuk, Łucja'],
  ['陳小華 <ola@firma.test>', '陳小華'],
  ['Ola\r\n Lis <ola@firma.test>', 'Ola Lis'],
  ['"Ola\r\n Lis"\r\n <ola@firma.test>', 'Ola Lis'],
  ['"Ola \\"Ruda\\"; Lis" <ola@firma.test>', 'Ola "Ruda"; Lis'],
])('keeps the name in %j', (typed, name) => {
  expect(readAddresses(typed)).toEqual({ good: [{ name, address: 'ola@firma.test' }], bad: [] });
});

test('keeps an apostrophe and a plus, and writes a domain in ASCII', () => {
  expect(addresses("d'arc+faktury@firma.test; biuro@żółw.test")).toEqual([
    "d'arc+faktury@firma.test",
    'biuro@xn--w-uga1v8h.test',
  ]);
});

test.each([
  ['jan@firma,test', 'jan@firma,test', []],
  ['jan,kowalski@firma.test', 'jan,kowalski@firma.test', []],
  ['jan, kowalski@firma.test', 'jan, kowalski@firma.test', []],
  ['jan.\r\nkowalski@firma.test', 'jan.\r\nkowalski@firma.test', []],
  ['ola@firma.test; Pan jan,lis@firma.test', 'Pan jan,lis@firma.test', ['ola@firma.test']],
  ['biuro@firma.com,pl', 'biuro@firma.com,pl', []],
  ['biuro@firma.com. pl', 'biuro@firma.com. pl', []],
  ['biuro@firma.com .pl; ola@firma.test', 'biuro@firma.com .pl', ['ola@firma.test']],
  ['biuro@firma.com\n.pl', 'biuro@firma.com\n.pl', []],
  ['biuro@firma.com,pl, Ola <ola@firma.test>', 'biuro@firma.com,pl', ['ola@firma.test']],
  ['ewa@firma Jan <jan@firma.test>', 'ewa@firma', ['jan@firma.test']],
  ['jan@firma.test /ola@firma.test', '/ola@firma.test', ['jan@firma.test']],
  ["'jan@firma.test", "'jan@firma.test", []],
  ['-jan@firma.test', '-jan@firma.test', []],
  ['"Alfa <jan@firma.test>; Beta" <ola@firma.test>', '"Alfa <jan@firma.test>; Beta" <ola@firma.test>', []],
  ['jan@firma.test; brak', 'brak', ['jan@firma.test']],
  ['jan@@firma.test', 'jan@@firma.test', []],
  ['jan@firma.test tel. 555', 'tel. 555', ['jan@firma.test']],
  ['jan kowalski@firma.test', 'jan kowalski@firma.test', []],
  ['jan..lis@firma.test', 'jan..lis@firma.test', []],
  ['jan@żółw.test/x', 'jan@żółw.test/x', []],
  ['jan@firma.test Ola <ola@firma.test>', 'jan@firma.test Ola <ola@firma.test>', []],
  ['Ola <>', '<>', []],
])('refuses a piece of %j, and guesses no address from it', (typed, piece, good) => {
  expect(readAddresses(typed).bad[0]).toBe(piece);
  expect(addresses(typed)).toEqual(good);
});

const address = fc.stringMatching(/^[a-z][a-z0-9+_-]{0,8}@[a-z]{1,8}\.[a-z]{2,4}$/);
const name = fc.constantFrom('Ola', 'Lis, Ola', 'Łucja Żuk', '陳小華', "D'Arc");
const spelling = fc.constantFrom(
  (a) => a,
  (a) => `<${a}>`,
  (a) => `'${a}'`,
  (a) => `mailto:${a}`,
  (a, n) => `${n} <${a}>`,
  (a, n) => `"${n}" <${a}>`,
);
const separator = fc.constantFrom(';', '; ', ',', ' , ', '\r\n', '\n', '；', ';;');

test('any mix of spellings and separators gives the same addresses as a clean list', async () => {
  await fc.assert(
    fc.property(
      fc.uniqueArray(fc.tuple(address, name, spelling, separator), { selector: ([a]) => a, maxLength: 8 }),
      (entries) => {
        const list = readAddresses(entries.map(([a, n, spell, after]) => spell(a, n) + after).join(''));
        expect(list.bad).toEqual([]);
        expect(list.good.map((found) => found.address)).toEqual(entries.map(([a]) => a));
      },
    ),
    { numRuns: 500 },
  );
});

test('whatever is typed, an address is safe in an SMTP command and reads back as itself', async () => {
  const piece = fc.oneof(
    address,
    fc.constantFrom(...'<>"\'()@;,. \r\n\t\\:\0ż'),
    fc.string({ unit: 'grapheme', maxLength: 3 }),
  );
  await fc.assert(
    fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
      for (const found of addresses(pieces.join(''))) {
        expect(found).toMatch(/^[^\s<>@\p{Cc}]+@[a-z0-9.-]+$/u);
        expect(addresses(found)).toEqual([found]);
      }
    }),
    { numRuns: 3000 },
  );
});

test('a comma, space or line break typed into an address never gives another address', async () => {
  const slip = fc.constantFrom(',', ', ', ' ', '\n', '\r\n', '. ', ' .');
  const part = fc.stringMatching(/^[a-z]{2,6}$/);
  await fc.assert(
    fc.property(fc.tuple(part, part, part, part, part), fc.nat(), slip, ([a, b, c, d, e], place, typed) => {
      const meant = `${a}.${b}@${c}.${d}.${e}`;
      const at = 1 + (place % (meant.length - 1));
      const replacing = meant[at] === '.' ? 1 : 0;
      const found = addresses(meant.slice(0, at) + typed + meant.slice(at + replacing));
      expect(found.filter((one) => one !== meant)).toEqual([]);
    }),
    { numRuns: 3000 },
  );
});

const two = fc.uniqueArray(address, { minLength: 2, maxLength: 2 });

test('a stray quotation mark or an unfinished address makes no recipient vanish, and invents none', async () => {
  const list = fc.constantFrom(
    (a, b, n, gap) => `PHU "${n} <${a}>${gap}PHU "Beta" <${b}>`,
    (a, b, n, gap) => `"${n} <${a}>${gap}${n}" <${b}>`,
    (a, b, n, gap) => `${n}" <${a}>${gap}"${n} <${b}>`,
    (a, b, n, gap) => `"${a}${gap}"${n}" <${b}>`,
    (a, b, n) => `${a} ${n} <${b}>`,
    (a, b, n) => `${a.replace(/\.\w+$/, '')} ${n} <${b}>`,
  );
  await fc.assert(
    fc.property(two, list, name, separator, ([a, b], write, n, gap) => {
      const typed = write(a, b, n, gap);
      const found = addresses(typed);
      const refused = readAddresses(typed).bad.join(' ');
      expect([a, b]).toEqual(expect.arrayContaining(found));
      for (const one of [a, b]) if (!found.includes(one)) expect(refused).toContain(one.replace(/\.\w+$/, ''));
    }),
    { numRuns: 1000 },
  );
});

test('a stray mark before an address is never sent as a part of it', async () => {
  await fc.assert(
    fc.property(two, fc.constantFrom(...'/\'"`*-=|\\>:.'), fc.constantFrom(' ', '; ', '\n'), ([a, b], mark, gap) => {
      const typed = `${a}${gap}${mark}${b}`;
      expect([[a], [a, b]]).toContainEqual(addresses(typed));
      if (!addresses(typed).includes(b)) expect(readAddresses(typed).bad.join()).toContain(b);
    }),
    { numRuns: 500 },
  );
});

test('a word after a semicolon is refused alone', async () => {
  await fc.assert(
    fc.property(address, fc.stringMatching(/^[a-z]{1,8}$/), fc.constantFrom(';', '; '), (a, word, gap) => {
      expect(readAddresses(a + gap + word)).toEqual({ good: [{ name: '', address: a }], bad: [word] });
    }),
  );
});

test('a name may be folded over lines, and a comment may follow the address', async () => {
  const fold = fc.constantFrom(' ', '\r\n ', '\n\t');
  await fc.assert(
    fc.property(address, name, fold, fc.constantFrom('', ' (biuro)', '(dział, kadry)'), (a, n, gap, comment) => {
      const good = [{ name: `${n} Nowak`, address: a }];
      expect(readAddresses(`${n}${gap}Nowak${gap}<${a}>${comment}`)).toEqual({ good, bad: [] });
    }),
  );
});

test.each([
  'biuro@firma.com,pl Jan <jan@inna.test>',
  'biuro@firma.com,PL, Jan <jan@inna.test>',
  '(biuro@firma.com,pl)',
  'mailto:jan,kowalski@firma.test',
  '"jan,kowalski@firma.test',
])('takes neither side of a comma typed for a dot in %j as an address', (typed) => {
  expect(readAddresses(typed).bad).not.toEqual([]);
  expect(addresses(typed).filter((found) => found !== 'jan@inna.test')).toEqual([]);
});

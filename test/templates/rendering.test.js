import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileTemplate } from '../../src/services/templates/compile.js';

const NOW = Date.UTC(2027, 2, 1, 23, 30);
const STORED = {
  900: { html: '[{% block %}{% endblock %}]' },
  901: { html: '{{ v }}' },
  902: { html: '{% render 903 %}' },
  903: { html: '{% render 902 %}' },
  904: { text: 'plain' },
  '9007199254740993': { html: 'long' },
};

async function render(html, v, { locale = 'pl', timezone = 'Europe/Warsaw' } = {}) {
  const template = await compileTemplate({ locale, timezone }, { subject: '', html }, async (number) => STORED[number]);
  return (await template.render({ v }, NOW)).html.replaceAll('\u00a0', ' ');
}

const DAY = '{{ v | date: "%d.%m.%Y" }}';

test.each([
  [DAY, '2027-02-01T00:00:00+01:00', '01.02.2027'],
  [DAY, '2027-01-31T23:00:00.0000000Z', '01.02.2027'],
  [DAY, '05.02.2027', '05.02.2027'],
  [DAY, '5.2.2027 9:30', '05.02.2027'],
  [DAY, '20270301', '01.03.2027'],
  [DAY, 20270301, '01.03.2027'],
  [DAY, '2027/3/1', '01.03.2027'],
  [DAY, '/Date(1803855600000)/', '01.03.2027'],
  [DAY, 1803855600, '01.03.2027'],
  [DAY, 'March 1, 2027', '01.03.2027'],
  [DAY, 'now', '02.03.2027'],
  ['{{ v | date: "%H:%M %z" }}', '2027-07-01 08:00:00.000', '08:00 +0200'],
  ['{{ v | date: "%H:%M", "Asia/Taipei" }}', '2027-07-01T00:00Z', '08:00'],
  ['{{ v | date: "%B" }}, {{ v | date: "%A %-d %B" }}', '2027-03-01', 'marzec, poniedziałek 1 marca'],
  ['{{ v | date_to_xmlschema }}', '05.02.2027', '2027-02-05T00:00:00+01:00'],
  ['{{ v | money: "PLN" }}', 12345.5, '12 345,50 zł'],
  ['{{ v | money: "pln " }}', '-0.001', '0,00 zł'],
  ['{{ v | number: 2 }}', '12345678901234567.895', '12 345 678 901 234 567,90'],
  ['{{ v | number: 2 }}', 1.005, '1,01'],
  ['{{ v | times: 3 }}', 19.9, '59.7'],
  ['{{ v | plus: 0.2 }}', ' 0.1 ', '0.3'],
  ['{{ v | minus: 1 }}', '9007199254740994', '9007199254740993'],
  ['{{ v | divided_by: 4 }} {{ v | divided_by: 4, true }} {{ v | modulo: 4 }}', -7, '-1.75 -2 1'],
  ['{{ v | round: 2 }} {{ v | floor }} {{ v | ceil }} {{ v | abs }}', -2.675, '-2.68 -3 -2 2.675'],
  ['{{ v | sum: "net" }}', [{ net: 0.1 }, { net: '0.20' }], '0.3'],
  ['{{ v }}', 1e21, '1000000000000000000000'],
  ['{% if v > "20" %}more{% endif %}', '100', 'more'],
  ['{% if v %}x{% endif %}{% if v > 0 %}y{% endif %}{{ v | default: "none" }}{{ w | default: 1 }}', null, 'none1'],
  ['{% for line in v %}x{% endfor %}.', null, '.'],
  ['{% if v == 0 %}paid{% endif %}{% if v != 0 %}due{% endif %}', '0.00', 'paid'],
  ['{% if v == "7" %}same{% else %}other{% endif %}', '007', 'other'],
  ['{{ v | sort | join: " " }}', ['100.00', '9.50', 20], '9.50 20 100.00'],
  ['{{ v | where: "due", 0 | size }}', [{ due: '0.00' }, { due: 0 }, { due: null }, { due: '5' }], '2'],
  ['{{ v | slice: 0, 2 }}', 12345, '12'],
  ['{{ v | add_days: 14 | date: "%d.%m.%Y %H:%M" }}', '2027-10-20', '03.11.2027 00:00'],
  [DAY, 946681200000, '01.01.2000'],
  ['{{ v | split: " " | join: "," }}', ' a  b ', 'a,b'],
  ['{{ v | raw }}', '<b>', '<b>'],
  ['{% layout 900 %}{% render "901" %}{% render 901, v: 2 %}', '<', '[&lt;2]'],
  ['{% render 9007199254740993 %}', 0, 'long'],
])('%s of %j is %j', async (source, v, expected) => {
  expect(await render(source, v)).toBe(expected);
});

test.each([
  '{{ v }}',
  '{% echo v %}',
  '{% cycle v %}',
  '{{ v | escape }}',
  '{{ v | escape_once }}',
  '{{ v | append: "" }}',
  '{{ v | newline_to_br }}',
  '{% render 901 %}',
])('%s escapes its data once', async (source) => {
  expect(await render(source, '<b>&')).toBe('&lt;b&gt;&amp;');
});

test.each([
  [DAY, '05/02/2027', /is ambiguous.*\{\{ v \| date/],
  [DAY, '31.02.2027', /is not a date/],
  [DAY, '0001-01-01T00:00:00', /is not a date/],
  [DAY, '270301', /is not a date/],
  [DAY, '2027030112', /is not a date/],
  ['{{ v | date: "dd.MM.yyyy" }}', '2027-03-01', /is not a format/],
  ['{% if v > "100,00" %}{% endif %}', '9,50', /is not a number/],
  [DAY, '', /is not a date/],
  [DAY, null, /null is not a date/],
  ['{{ v | times: 2 }}', '12,50', /"12,50" is not a number.*\{\{ v \| times/],
  ['{{ v | round: 2 }}', '1 200,00', /is not a number/],
  ['{{ 2 | times: v }}', '1,200.00', /is not a number/],
  ['{{ v | money: "PLN" }}', null, /null is not a number/],
  ['{{ v | money }}', 1, /is not a currency/],
  ['{{ v | plus: 1 }}', '', /is not a number/],
  ['{{ v | sum }}', [1, null], /is not a number/],
  ['{{ 1 | divided_by: v }}', 0, /division by zero/],
  ['{% if v > 10 %}{% endif %}', '12,50', /is not a number/],
  ['Kwota {{ v }}', null, /is null.*\{\{ v \}\}/],
  ['{{ v | upcase }}', null, /is null/],
  ['{{ "a" | append: v }}', null, /is null/],
  ['{{ v | raw }}', { a: 1 }, /is an object/],
  ['{{ v | join: ", " }}', [{ a: 1 }], /is an object/],
  ['{{ v.name }}', {}, /undefined variable: v.name/],
  ['{{ v.constructor }}', {}, /undefined variable/],
  ['{% include 901 %}', 0, /tag "include" not found/],
  ['{% render "package.json" %}', 0, /takes the number of a stored template/],
  ['{% layout v %}', 900, /takes the number of a stored template/],
  ['{% render 999 %}', 0, /there is no template 999/],
  ['{% render 902 %}', 0, /template 902 uses itself/],
  ['{% render 904 %}', 0, /has its own html/],
  ['{% layout 901 %}', 0, /has no \{% block %\}/],
])('%s of %j is refused', async (source, v, cause) => {
  await expect(render(source, v)).rejects.toThrow(cause);
});

test('a date alone is that day in any zone', async () => {
  for (const timezone of ['Pacific/Kiritimati', 'Pacific/Pago_Pago', 'America/Santiago'])
    expect(await render(`${DAY} {{ v | date: "%d", "UTC" }}`, '2027-09-05', { timezone })).toBe('05.09.2027 05');
});

test('amounts times quantities add up to the cent', async () => {
  const template = await compileTemplate(
    { locale: 'en', timezone: 'UTC' },
    {
      subject:
        '{% assign sum = 0 %}{% for l in lines %}{% assign sum = l[0] | times: l[1] | plus: sum %}{% endfor %}{{ sum | times: 100 }}',
    },
  );
  const line = fc.tuple(fc.integer({ min: -1e9, max: 1e9 }), fc.nat(1e6));
  await fc.assert(
    fc.property(fc.array(line), async (lines) => {
      const cents = lines.reduce((sum, [price, quantity]) => sum + BigInt(price) * BigInt(quantity), 0n);
      const data = { lines: lines.map(([price, quantity]) => [price / 100, quantity]) };
      expect((await template.render(data, NOW)).subject).toBe(String(cents));
    }),
  );
});

test('a long run of spaces is split, and work that would not end is stopped', async () => {
  expect(await render('{{ v | split: " " | size }}', `a${' '.repeat(1_000_000)}b`)).toBe('2');
  const endless =
    '{% for a in v %}{% assign b = v | uniq | sort_natural %}{% endfor %}{% for a in v %}{% for b in v %}{% endfor %}{% endfor %}';
  await expect(render(endless, Array(100_000).fill('a'))).rejects.toThrow(/limit/);
  const [text, sought] = ['a'.repeat(5e6), `${'a'.repeat(1e5)}b${'a'.repeat(1e5)}`];
  await expect(render('{% if v[0] contains v[1] %}{% endif %}', [text, sought])).rejects.toThrow(/too long/);
});

test('of renders that are asked for together, only the one at fault fails', async () => {
  const html = '{% for a in (1..v) %}{% for b in (1..v) %}{% endfor %}{% endfor %}{{ v | plus: 0 }}';
  const template = await compileTemplate({ locale: 'en', timezone: 'UTC' }, { subject: '', html }, async () => {});
  const results = await Promise.allSettled([1, 4000, 2, 'x', 3].map((v) => template.render({ v }, NOW)));
  expect(results.map(({ value, reason }) => value?.html ?? reason.message)).toEqual([
    '1',
    expect.stringMatching(/limit of 1 s/),
    '2',
    expect.stringMatching(/not a number/),
    '3',
  ]);
});

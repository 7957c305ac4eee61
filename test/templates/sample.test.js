import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileTemplate } from '../../src/services/templates/compile.js';
import { sampleData } from '../../src/services/templates/sample.js';
import { setUp } from '../support/harness.js';

const config = { locale: 'en', timezone: 'UTC' };
const NOW = Date.UTC(2027, 2, 1, 12);
const STORED = {
  900: '{{ company }}: {% block %}{% endblock %}',
  901: '{{ row.price | times: 3 }}{{ unit }}',
};
const load = async (number) => ({ subject: '', text: STORED[number] });

async function sampled(text) {
  const source = { subject: '', text };
  const { linked, render } = await compileTemplate(config, source, load);
  const data = JSON.parse(JSON.stringify(sampleData({ config }, source, linked, NOW)));
  return { data, render: async () => (await render(data, NOW)).text };
}

test.for([
  ['{{ a }} {{- b.c | upcase }}', '[a][C]'],
  ['{{ ilość }} {{ 客戶.名稱 }} {{ row["net value"] }}', '[ilość] [名稱] [net value]'],
  ['{{ lines.size }}: {% for line in lines %}{{ forloop.index }} {{ line.item.name }}{% endfor %}', '1: 1 [name]'],
  ['{% for a in rows %}{% for b in a.cells %}{{ b.text }}{% endfor %}{% endfor %} {{ a }}', '[text] [a]'],
  ['{{ price | times: qty }} {{ total | default: 0 | money: currency }}', '4 €2.00'],
  ['{{ due | date: "%d.%m.%Y" }}', '01.03.2027'],
  ['{% if days > 1 and note %}{{ days }} {{ note }}{% endif %}', '2 [note]'],
  ['{% if name.size > 0 %}{{ name }}{% endif %} {{ shoe.size }} {{ shoe.colour }}', '[name] [size] [colour]'],
  ['{% assign buyer = order.buyer %}{{ buyer.name }}{% capture x %}{{ y }}{% endcapture %}{{ x }}', '[name][y]'],
  ['{{ lines | sum: "net" }} {{ lines | map: "name" | join: ", " }} {{ lines.first.vat | plus: 1 }}', '2 [name] 3'],
  ['{% assign open = lines | where: "state", "open" %}{% for line in open %}{{ line.no }}{% endfor %}', '[no]'],
  ['{% assign all = lines | group_by: "vat" %}{% for g in all %}{{ g.items[0].no }}{% endfor %}', '[no]'],
  ['{% for i in (1..copies) %}{{ i }}{% endfor %} {{ names[at] }}', '12 [names]'],
  ['{% case kind %}{% when "a" %}{{ a }}{% else %}{{ b }}{% endcase %}', '[b]'],
  ['{% layout 900 %}{{ name }}', '[company]: [name]'],
  ['{% render 901, row: line %} {% render 901 for lines as row %}', '6[unit] 6[unit]'],
])('the sample data renders %s', async ([text, expected]) => {
  expect(await (await sampled(text)).render()).toBe(expected);
});

test('the names that a template binds, and those in comments, are not asked for', async () => {
  const text = '{% assign n = 1 %}{% for x in xs %}{{ x }}{{ n }}{% endfor %}{% comment %}{{ old }}{% endcomment %}';
  expect((await sampled(text)).data).toEqual({ xs: ['[xs]'] });
});

test('awkward names and uses give plain data, and touch no prototype', async () => {
  const name = fc.constantFrom('a', 'b', 'size', 'first', '__proto__', 'constructor');
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('.'));
  const use = fc.oneof(
    path.map((variable) => `{{ ${variable} }}`),
    fc.tuple(path, path).map(([list, inner]) => `{% for a in ${list} %}{{ ${inner} | plus: 1 }}{% endfor %}`),
    path.map((variable) => `{% assign b = ${variable} | group_by: "a" %}`),
  );
  await fc.assert(
    fc.property(fc.array(use, { minLength: 1 }), async (uses) => {
      expect(JSON.stringify((await sampled(uses.join(''))).data)).toMatch(/^\{.*\}$/);
      expect(Object.keys(Object.prototype)).toEqual([]);
    }),
  );
});

test('the API samples every part of a draft, and names a part that it cannot parse', async () => {
  const { api } = await setUp('sqlite', { start: false });
  const draft = { subject: '{{ number }}', html: '{{ lines[0].net | round }}', text: '{{ name }}' };
  expect(await api.ok(api.post('/v1/templates/7/sample', draft))).toEqual({
    data: { number: '[number]', lines: [{ net: 2 }], name: '[name]' },
  });
  const refused = await api.ok(api.post('/v1/templates/7/sample', { subject: '', html: '{% if %}' }), 400);
  expect(refused.detail).toMatch(/^template html: /);
});

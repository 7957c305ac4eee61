import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sampleData } from '../../src/console/pages/sample-data.js';
import { compileTemplate } from '../../src/services/intake/templates.js';

test.for([
  ['{{ a }} {{- b.c | upcase }}', '[a][C]'],
  ['{% for line in order.lines %}{{ forloop.index }} {{ line.item.name }}{% endfor %}', '1 [name]'],
  ['{% for a in rows %}{% for b in a.cells %}{{ b.text }}{% endfor %}{% endfor %} {{ rows.size }}', '[text] 1'],
  ['{% if note %}{{ note }}{% endif %}', '[note]'],
])('the guessed data renders %s', ([text, expected]) => {
  const data = JSON.parse(JSON.stringify(sampleData(text)));
  expect(compileTemplate({ subject: '', text })(data).text).toBe(expected);
});

test('half-typed templates and awkward names give plain data, and touch no prototype', () => {
  const piece = fc.constantFrom('{{ ', '{% for a in ', '{% for b in ', 'a', 'b', '.', ' ', '__proto__', 'constructor');
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30, size: 'max' }), (pieces) => {
      expect(JSON.stringify(sampleData(pieces.join('')))).toMatch(/^\{.*\}$/);
      expect(Object.keys(Object.prototype)).toEqual([]);
    }),
  );
});

// A template as an ERP would write it: a layout, amounts of money and dates, in each of three locales.
import { startAlone } from '../contenders/index.js';
import { json } from '../support/load.js';
import { LANGUAGES, makeMessages } from '../support/mail.js';
import { deliver, shareOf } from '../support/measure.js';
import { countingSink } from '../support/sinks.js';

const LOCALES = [
  ['en', 'USD'],
  ['pl', 'PLN'],
  ['zh-TW', 'TWD'],
];
const [LAYOUT, INVOICE] = [900, 901];
/** Lines of an invoice, and the share of `--count` that is sent with so many. */
const SIZES = [
  [10, 0.1],
  [500, 0.005],
];

const invoiceIn = (locale, currency) => ({
  locale,
  subject: '{{ number }}',
  html: `{% layout ${LAYOUT} %}{% block %}<p>{{ issued | add_days: 14 | date: "%-d %B %Y" }}</p><table>
{% for line in lines %}<tr><td>{{ line.item }}</td><td>{{ line.price | times: line.count | money: "${currency}" }}</td></tr>
{% endfor %}</table><b>{{ lines | sum: "price" | money: "${currency}" }}</b>{% endblock %}`,
});

const dataIn = (words, length) => (random) => ({
  refnoTemplate: INVOICE,
  data: {
    number: random.between(1, 99_999),
    issued: `2027-03-${random.between(10, 28)}`,
    lines: Array.from({ length }, () => ({
      item: `${random.pick(words)} ${random.pick(words)}`,
      count: random.between(1, 20),
      price: random.between(1, 1e6) / 100,
    })),
  },
});

export async function invoices(options) {
  const product = await startAlone(await countingSink(), options);
  const html = '<html><body><h1>ACME</h1>{% block %}{% endblock %}</body></html>';
  await product.http.put(`/v1/templates/${LAYOUT}`, json({ subject: 'Layout', html }));
  const rows = [];
  for (const [language, [locale, currency]] of LOCALES.entries()) {
    await product.http.put(`/v1/templates/${INVOICE}`, json(invoiceIn(locale, currency)));
    for (const [lines, share] of SIZES) {
      const content = dataIn(LANGUAGES[language], lines);
      const send = (way, label) =>
        deliver(product, makeMessages({ seed: options.seed, label, count: shareOf(options, share), content }), { way });
      await send('single', 'warm');
      for (const way of ['single', 'batch']) {
        const { delivered } = await send(way, way);
        rows.push({ work: `Invoices of ${lines} lines in ${locale}, ${way}`, value: delivered, unit: 'a second' });
      }
    }
  }
  return rows;
}

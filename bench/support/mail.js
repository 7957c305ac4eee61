// Seeded mail in three languages and many sizes, so that nothing is tuned to one input.
import { createCipheriv, createHash } from 'node:crypto';

export const FROM = 'ERP <erp@example.test>';

export const LANGUAGES = [
  'invoice order delivery payment is due for the warehouse has confirmed your account balance thank you',
  'faktura zamówienie dostawa płatność została zaksięgowana proszę o potwierdzenie należność dziękujemy w załączniku',
  '發票 訂單 已經出貨 付款 期限 倉庫 請確認 您的帳戶 餘額 謝謝 採購單 簽核通知',
].map((words) => words.split(' '));

export const TEMPLATE = {
  id: 7,
  subject: '{{ title }} {{ number }}',
  html: `<h1>{{ title }}</h1><p>{{ name }},</p><table>
{% for line in lines %}<tr><td>{{ forloop.index }}</td><td>{{ line.item }}</td><td>{{ line.price | round: 2 }}</td></tr>
{% endfor %}</table>{% if overdue %}<p><b>{{ note }}</b></p>{% endif %}`,
};

/** The same seed gives the same bytes: AES in counter mode, over zeros. */
export function randomFrom(seed) {
  const stream = createCipheriv('aes-256-ctr', createHash('sha256').update(seed).digest(), Buffer.alloc(16));
  const bytes = (length) => stream.update(Buffer.alloc(length));
  let stock = [];
  const between = (low, high) => {
    if (!stock.length) stock = [...new Uint32Array(new Uint8Array(bytes(4096)).buffer)];
    return low + (stock.pop() % (high - low + 1));
  };
  return { bytes, between, pick: (items) => items[between(0, items.length - 1)] };
}

function html(phrase, size) {
  const paragraphs = [];
  for (let bytes = 0; bytes < size; bytes += Buffer.byteLength(paragraphs.at(-1))) {
    paragraphs.push(`<p>${phrase(16)}.</p>\n`);
  }
  return paragraphs.join('');
}

const ordinary = (random, phrase) => ({
  subject: phrase(random.between(3, 8)),
  html: html(phrase, random.between(500, 3500)),
});

const withFile = (megabytes) => (random, phrase) => ({
  ...ordinary(random, phrase),
  // Each file differs, or the product would store one for all.
  attachments: [{ filename: `${phrase(1)}.pdf`, content: random.bytes(megabytes * 1e6).toString('base64') }],
});

export const CONTENTS = {
  ordinary,
  long: (_, phrase) => ({ subject: phrase(5), html: html(phrase, 200_000) }),
  attachment: withFile(5),
  huge: withFile(20),
  template: (random, phrase) => ({
    refnoTemplate: TEMPLATE.id,
    data: {
      title: phrase(3),
      number: random.between(1, 99_999),
      name: phrase(2),
      note: phrase(12),
      overdue: random.pick([true, false]),
      lines: Array.from({ length: random.between(3, 20) }, () => ({
        item: phrase(5),
        price: random.between(1, 1e6) / 100,
      })),
    },
  }),
};

/** Messages as the API takes them. `label` sets one round's recipients and contents apart from another's. */
export function makeMessages({ seed, label, count, content = CONTENTS.ordinary }) {
  const random = randomFrom(`${seed} ${label}`);
  const refnoGroup = random.between(1e8, 2e8);
  return Array.from({ length: count }, (_, index) => {
    const words = random.pick(LANGUAGES);
    const phrase = (length) => Array.from({ length }, () => random.pick(words)).join(' ');
    return {
      to: `${label}.${index}@example.test`,
      refno: random.between(1e8, 2e9),
      refnoGroup: refnoGroup + Math.floor(index / 100),
      prx: random.pick(['FV', 'ZAM', 'WZ']),
      firma: 'ACME',
      ...content(random, phrase),
    };
  });
}

// A row with `figures` compares the contenders. A row with a `value` is the product alone, maybe against a `baseline`.
// A goal, `{ atLeast }` or `{ atMost }`, bounds the ratio where there is one, and otherwise the value.
import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus, release, totalmem, type } from 'node:os';
import { postfixDefault } from '../test/support/postfix.js';
import { CONTENDERS, isProduct } from './contenders/index.js';
import { BATCH, CLIENTS, CONNECTIONS } from './support/load.js';

const number = (value) =>
  value?.toLocaleString('en', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 }) ?? '';
const times = (ratio) => `${ratio.toFixed(2)}x`;
const verdict = (value, { atLeast = -Infinity, atMost = Infinity }) =>
  value >= atLeast && value <= atMost ? 'met' : '**missed**';
const bound = ({ atLeast, atMost }, unit) => (atLeast ? `≥ ${atLeast}${unit}` : `≤ ${number(atMost)}${unit}`);

function table(heads, rows) {
  if (!rows.length) return [];
  return [[heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')];
}

function compared({ work, figures, goal }, names) {
  const of = (wanted) =>
    names.filter((name) => name in figures && isProduct(name) === wanted).map((name) => figures[name]);
  const best = goal.atLeast ? Math.max(...of(false)) : Math.min(...of(false));
  const ratios = of(false).length ? of(true).map((figure) => figure / best) : [];
  return [
    work,
    ...names.map((name) => number(figures[name])),
    ratios.map(times).join(', '),
    bound(goal, 'x'),
    ratios.map((ratio) => verdict(ratio, goal)).join(', '),
  ];
}

function alone({ work, value, baseline, unit, goal }) {
  const judged = baseline ? value / baseline : value;
  return [
    work,
    `${number(value)} ${unit}`,
    baseline ? `${number(baseline)} ${unit}` : '',
    baseline ? times(judged) : '',
    goal ? bound(goal, baseline ? 'x' : ` ${unit}`) : '',
    goal ? verdict(judged, goal) : '',
  ];
}

function machine({ contenders }) {
  const redis = /v=(\S+)/.exec(execFileSync('redis-server', ['--version']))[1];
  const postfix = contenders.includes('postfix') ? `, Postfix ${postfixDefault('mail_version')}` : '';
  return `Machine: ${availableParallelism()} cores of ${cpus()[0].model}, shared by everything; \
${Math.round(totalmem() / 2 ** 30)} GB; ${type()} ${release()}; Node ${process.versions.node}, Redis ${redis}${postfix}.`;
}

function method({ rounds, seed, nodeFlags, contenders }) {
  const flags = nodeFlags.length ? ` The product ran with ${nodeFlags.join(' ')}.` : '';
  return `Method: medians of ${rounds} interleaved ${rounds === 1 ? 'round' : 'rounds'} after an equal warm-up, from first request to last delivery; \
${CLIENTS} clients, ${CONNECTIONS} SMTP connections, batches of ${BATCH}; English, Polish and Chinese HTML of 0.5 to 3.5 KB, seed ${seed}. \
Every commit is synced: the product's in SQLite, the usual stack's by \`appendfsync always\`, Postfix's in its queue. \
The product's Redis holds no message, needs no persistence and has none. The product runs with a key and default logging; \
the usual stack logs only failures and keeps no history; Postfix is handed finished MIME. \
Mail goes to \`smtp-sink\`, whose count is checked; for TLS, distance and latency, to a Node server that checks each recipient. \
Work without a peer is done by ${CONTENDERS[contenders.find(isProduct) ?? 'bullmq'].title} unless it says otherwise.${flags}`;
}

export function report(rows, notes, options) {
  const names = options.contenders;
  return [
    machine(options),
    method(options),
    ...table(
      ['Work', ...names.map((name) => CONTENDERS[name].title), 'To the best peer', 'Goal', 'Result'],
      rows.filter((row) => row.figures).map((row) => compared(row, names)),
    ),
    ...table(['Work', 'Measured', 'Against', 'Ratio', 'Goal', 'Result'], rows.filter((row) => !row.figures).map(alone)),
    ...notes,
  ].join('\n\n');
}

// The order of the folders, as docs/architecture.md gives it. Each may import only from those before it.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path/posix';
import { expect, test } from 'vitest';
import { ROOT } from './support/process.js';

const SERVICES =
  'ledger templates erp-table webhooks intake delivery feedback queries operations erasure schedules monitors health';
const ORDER = [
  ...['', 'domain/', 'store/', 'mail/', 'config/', 'services/'],
  ...SERVICES.split(' ').map((name) => `services/${name}/`),
  ...['jobs/', 'app.', 'routes/', 'cli/', 'main.', 'console/'],
];

const layerOf = (file) => ORDER.findLast((start) => file.startsWith(start));
const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((file) => /\.tsx?$/.test(file));
const textOf = (file) => readFileSync(join(ROOT, 'src', file), 'utf8');
const importsOf = (file) =>
  [...textOf(file).matchAll(/(?:from |import\(|^import )'([^']+)'/gm)].map(([, path]) => path);
const ownImportsOf = (file) =>
  importsOf(file).flatMap((path) => (path.startsWith('.') ? normalize(join(dirname(file), path)) : []));

test('every folder has its place in the order', () => {
  const unplaced = files.filter(
    (file) => ['', 'services/'].includes(layerOf(file)) && file.slice(layerOf(file).length).includes('/'),
  );
  expect(unplaced).toEqual([]);
  expect(ORDER.filter((start) => !files.some((file) => layerOf(file) === start))).toEqual([]);
});

test('no file imports from a later folder, so there is no circle', () => {
  const rank = (file) => ORDER.indexOf(layerOf(file));
  const wrong = files.flatMap((file) =>
    ownImportsOf(file).flatMap((path) => (rank(path) > rank(file) ? `${file} imports ${path}` : [])),
  );
  expect(wrong).toEqual([]);
});

test('the domain is pure: no library, no clock and no chance', () => {
  const domain = files.filter((file) => layerOf(file) === 'domain/');
  expect(domain.flatMap(importsOf).filter((path) => !/^(\.\/|\.\.\/(text|time)\.js$)/.test(path))).toEqual([]);
  expect(domain.filter((file) => /Date\.now|new Date|performance\.|Math\.random|\basync\b/.test(textOf(file)))).toEqual(
    [],
  );
});

test('only the ledger, an erasure and the upgrade from version 1 write records and history', () => {
  const writers = files.filter(
    (file) =>
      !file.startsWith('store/') &&
      /outbox_(message|event)'|kind: '(records|events|new messages)'|deleteMessages/.test(textOf(file)),
  );
  expect(writers.sort()).toEqual([
    'services/erasure/erase.ts',
    'services/erp-table/upgrade.ts',
    'services/ledger/ledger.ts',
    'services/ledger/new-messages.ts',
  ]);
});

test('no source file names the built folder', () => {
  expect(files.filter((file) => textOf(file).includes('dist/'))).toEqual([]);
});

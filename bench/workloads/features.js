// What the features beside sending cost: each against plain sending, or by itself on a large input.
import { createServer } from 'node:http';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { listen, until } from '../../test/support/net.js';
import { KEY, runOutbox } from '../../test/support/process.js';
import { startAlone } from '../contenders/index.js';
import { owned, tempFolder } from '../support/cleanup.js';
import { json } from '../support/load.js';
import { makeMessages } from '../support/mail.js';
import { deliver, interleave, median, milliseconds, shareOf } from '../support/measure.js';
import { HISTORY, migrate, recipientOf, seededFolder } from '../support/seed-rows.js';
import { countingSink } from '../support/sinks.js';
import { counted } from './flat.js';

const SUPPRESSIONS = 100_000;

async function suppressedFolder() {
  const folder = tempFolder();
  await migrate(folder);
  new Database(join(folder, 'outbox.db'))
    .exec(`with recursive ids (id) as (select 1 union all select id + 1 from ids where id < ${SUPPRESSIONS})
      insert into outbox_suppression (scope, addressHash, cause, createdAt) select '', lower(hex(randomblob(32))), 'manual', 0 from ids`)
    .close();
  return folder;
}

export async function withFeatures(options) {
  let [posted, made] = [0, 0];
  const endpoint = createServer((request, response) => request.resume().on('end', () => response.end(void posted++)));
  const { port } = await owned(listen(endpoint));
  const webhooks = [{ name: 'erp', url: `http://127.0.0.1:${port}`, secret: Buffer.alloc(32).toString('base64') }];
  const products = [];
  for (const settings of [{}, { config: { webhooks } }, { folder: await suppressedFolder() }])
    products.push({ ...settings, ...(await startAlone(await countingSink(), options, settings)) });

  const [plain, posting, suppressing] = await interleave(
    products,
    options.rounds,
    async (product, { label, isWarmUp }) => {
      const count = shareOf(options, isWarmUp ? 0.4 : 1);
      const { delivered } = await deliver(product, makeMessages({ seed: options.seed, label, count }));
      made += product.config ? count : 0;
      // Posts that are still to be made count too.
      const rest = await milliseconds(() => until(() => posted >= made, 120_000));
      return count / (count / delivered + rest / 1000);
    },
  );
  const row = (work, rates, atLeast) => ({
    work,
    value: median(rates),
    baseline: median(plain),
    unit: 'a second',
    goal: { atLeast },
  });
  return [
    row('Delivered and posted to a webhook, against no webhook', posting, 0.7),
    row(`Delivered with ${counted(SUPPRESSIONS)} suppressions, against none`, suppressing, 0.95),
  ];
}

export async function largeJobs(options) {
  const size = Math.ceil(options.rows / 10);
  const folder = await seededFolder(HISTORY, size);
  const { http, port } = await startAlone(await countingSink(), options, { folder });
  const command = async (...words) => {
    const { code, stderr } = await runOutbox(words, {
      OUTBOX_DATA_DIR: folder,
      OUTBOX_URL: `http://127.0.0.1:${port}`,
      OUTBOX_API_KEY: KEY,
    });
    if (code) throw new Error(stderr);
  };
  const erase = (dryRun) => http.post('/v1/erasures', json({ address: recipientOf(1), dryRun }));
  const jobs = {
    'export as CSV': () => command('export', join(folder, 'all.csv')),
    'export as XLSX': () => command('export', join(folder, 'all.xlsx')),
    "an erasure's `dryRun`": () => erase(true),
    'an erasure': () => erase(false),
    'a backup': () => command('backup', join(folder, 'copy.db')),
  };
  const rows = [];
  for (const [what, job] of Object.entries(jobs))
    rows.push({ work: `${counted(size)} rows: ${what}`, value: (await milliseconds(job)) / 1000, unit: 's' });
  return rows;
}

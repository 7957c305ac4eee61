import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { until } from '../support/net.js';
import { ROOT, writeConfig } from '../support/process.js';
import { findProgram } from '../support/programs.js';
import { runOnce, setUpIdle } from '../support/watching.js';

const RULES = join(ROOT, 'examples/prometheus-alerts.yml');

const samplesOf = (text) =>
  Object.fromEntries([...text.matchAll(/^(outbox_.*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]));

/** Two sent, one dead, one waiting on a paused account, and a run; scraped from an instance that did none of it. */
async function scrapeAfterWork(engine) {
  const script = (step, { address }) =>
    step === 'rcpt' && address.startsWith('bad') ? '550 5.1.1 Unknown' : undefined;
  const world = await setUp(engine, { smtp: { script }, config: { tasks: { quick: { sql: 'select 1 as one' } } } });
  const { api } = world;
  for (const id of await api.enqueueMany(2)) await api.reaches(id, 'Y');
  await api.reaches(await api.enqueue({ to: 'bad@example.test' }), 'D');
  await api.ok(api.post('/v1/accounts/SYS/pause'));
  await api.enqueue();
  const run = await runOnce(world, 'nightly', { task: 'quick' });
  const other = await world.another({ role: 'api', start: false });
  await other.api.ok(other.api.as(null).get('/metrics'), 401);
  const text = await until(async () => {
    const { text } = await other.api.get('/metrics');
    return text.includes('outbox_workers') && text;
  });
  return { text, run };
}

test.each(ENGINES)('any instance gives the figures of all, on %s', async (engine) => {
  const { text, run } = await scrapeAfterWork(engine);
  const samples = samplesOf(text);
  expect(samples).toMatchObject({
    'outbox_queue_depth{state="N",account="SYS"}': 1,
    'outbox_queue_depth{state="D",account="SYS"}': 1,
    'outbox_queue_depth{state="F",account="SYS"}': 0,
    'outbox_attempts_total{account="SYS",outcome="sent"}': 2,
    'outbox_attempts_total{account="SYS",outcome="dead"}': 1,
    'outbox_delivery_seconds_bucket{account="SYS",le="600"}': 2,
    'outbox_delivery_seconds_count{account="SYS"}': 2,
    'outbox_account_paused{account="SYS"}': 1,
    'outbox_rule_hits{rule="MAILQ_STUCK",condition="dead"}': 1,
    'outbox_schedule_last_success_timestamp_seconds{schedule="nightly"}': Date.parse(run.endedAt) / 1000,
    'outbox_health{check="accounts"}': 1,
    outbox_workers: 1,
  });
  expect(samples.outbox_oldest_due_seconds).toBeGreaterThan(0);
  expect(text).not.toContain('@');
  const names = Object.keys(samples).map((name) => name.split('{')[0]);
  for (const used of readFileSync(RULES, 'utf8').match(/outbox_\w+/g)) expect(names).toContain(used);
});

describe.runIf(findProgram('promtool'))('promtool', () => {
  function expectAccepted(args, input) {
    const { status, stdout, stderr } = spawnSync('promtool', args, { input, encoding: 'utf8' });
    expect(status, stdout + stderr).toBe(0);
  }

  test('accepts /metrics, of an empty service and of a busy one', async () => {
    const { api } = await setUpIdle('sqlite');
    expectAccepted(['check', 'metrics'], (await api.get('/metrics')).text);
    expectAccepted(['check', 'metrics'], (await scrapeAfterWork('sqlite')).text);
  });

  test('accepts the example rules, which fire on real figures', async () => {
    expectAccepted(['check', 'rules', RULES]);
    const { database } = await setUpIdle('sqlite');
    const { text } = await scrapeAfterWork('sqlite');
    const input_series = Object.entries({ ...samplesOf(text), 'up{job="outbox"}': 1 }).map(([series, value]) => ({
      series,
      values: `${value}+0x30`,
    }));
    const firing = (eval_time, names) => ({
      expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
      eval_time,
      exp_samples: names.map((name) => ({ labels: `{alertname="${name}"}`, value: 1 })),
    });
    const promql_expr_test = [
      firing('2m', []),
      firing('20m', ['OutboxAccountPaused', 'OutboxRuleHits']),
      firing('45m', ['OutboxDown']),
    ];
    expectAccepted([
      'test',
      'rules',
      writeConfig(database.folder, {
        rule_files: [RULES],
        tests: [{ interval: '1m', input_series, promql_expr_test }],
      }),
    ]);
  });
});

import { Counter, collectDefaultMetrics, Gauge, type Metric, Registry } from 'prom-client';
import { newAccountState, pauseReason } from '../../domain/account-state.js';
import { DELIVERY_BUCKETS, OUTCOMES } from '../../domain/totals.js';
import { SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { type Health, LEVELS, oldestDueSeconds } from './health.js';
import type { Snapshot } from './snapshot.js';

type Sample = [labels: Record<string, string>, value: number];

let processRegistry: Registry | undefined;

/** prom-client's own histogram takes only single observations, and these counts come from SQL. */
function deliveryHistogram(accounts: { account: string; delivery: number[]; deliverySeconds: number }[]): Metric {
  const name = 'outbox_delivery_seconds';
  const values = accounts.flatMap(({ account, delivery, deliverySeconds }) => {
    const upTo = (bucket: number): number =>
      delivery.slice(0, bucket + 1).reduce((sum, count) => sum + (count ?? 0), 0);
    return [
      ...[...DELIVERY_BUCKETS, '+Inf'].map((le, bucket) => ({
        metricName: `${name}_bucket`,
        labels: { account, le },
        value: upTo(bucket),
      })),
      { metricName: `${name}_sum`, labels: { account }, value: deliverySeconds },
      { metricName: `${name}_count`, labels: { account }, value: upTo(DELIVERY_BUCKETS.length) },
    ];
  });
  const help = 'Time from first due to accepted by the mail server.';
  return { name, get: async () => ({ name, help, type: 'histogram', values }) } as unknown as Metric;
}

function addFigures(
  registry: Registry,
  { config }: Needs<'config'>,
  snapshot: Snapshot,
  gauge: (name: string, help: string, samples: Sample[]) => void,
): void {
  const { depths, rules, lastSuccesses, senders } = snapshot;
  const accounts = [...config.accounts.keys()].map((account) => ({
    account,
    ...(snapshot.accountStates.get(account) ?? newAccountState()),
  }));
  const zeroes = accounts.flatMap(({ account }) => [...'NRFDH'].map((state): Sample => [{ state, account }, 0]));
  gauge('queue_depth', 'Unfinished messages.', [
    ...zeroes,
    ...depths.map(({ state, account, total }): Sample => [{ state, account }, total]),
  ]);
  gauge('oldest_due_seconds', 'How long the message due longest has waited.', [[{}, oldestDueSeconds(snapshot)]]);
  gauge('workers', 'Workers that have reported within 20 s.', [[{}, senders]]);
  gauge(
    'account_paused',
    '1 while an account is paused.',
    accounts.map(({ account, ...state }) => [{ account }, pauseReason(state) ? 1 : 0]),
  );
  gauge(
    'rule_hits',
    'Hits of each rule, enabled or not.',
    rules.flatMap(({ code, counts }) =>
      Object.entries(counts).map(([condition, count]): Sample => [{ rule: code, condition }, count]),
    ),
  );
  gauge(
    'schedule_last_success_timestamp_seconds',
    'When a schedule last ended OK; 0 if never.',
    lastSuccesses.map(({ schedule, at }) => [{ schedule }, at / SECOND]),
  );
  const attempts = new Counter({
    name: 'outbox_attempts_total',
    help: 'Attempts by outcome, over all instances.',
    labelNames: ['account', 'outcome'],
    registers: [registry],
  });
  for (const { account, totals } of accounts)
    for (const outcome of OUTCOMES) attempts.inc({ account, outcome }, totals.outcomes[outcome] ?? 0);
  registry.registerMetric(deliveryHistogram(accounts.map(({ account, totals }) => ({ account, ...totals }))));
}

/** Without a snapshot, only health and the process's own figures are given. */
export function writeMetrics(core: Needs<'config'>, health: Health, snapshot: Snapshot | undefined): Promise<string> {
  if (!processRegistry) {
    processRegistry = new Registry();
    collectDefaultMetrics({ register: processRegistry });
    // Gauges named like counters, which Prometheus's own check refuses. Each is the sum of another.
    for (const kind of ['handles', 'requests', 'resources'])
      processRegistry.removeSingleMetric(`nodejs_active_${kind}_total`);
  }
  const registry = new Registry();
  const gauge = (name: string, help: string, samples: Sample[]): void => {
    const metric = new Gauge({
      name: `outbox_${name}`,
      help,
      labelNames: Object.keys(samples[0]?.[0] ?? { none: '' }),
      registers: [registry],
    });
    for (const [labels, value] of samples) metric.set(labels, value);
  };
  gauge(
    'health',
    'Each check of /health: 0 pass, 1 warn, 2 fail.',
    Object.entries(health.checks).map(([check, { status }]) => [{ check }, LEVELS.indexOf(status)]),
  );
  if (snapshot) addFigures(registry, core, snapshot, gauge);
  return Registry.merge([registry, processRegistry]).metrics();
}

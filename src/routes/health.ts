import { Registry } from 'prom-client';
import Type from 'typebox';
import type { App } from '../app.js';
import { StoreUnavailable } from '../errors.js';
import { LEVELS } from '../services/health/health.js';
import { writeMetrics } from '../services/health/metrics.js';
import { readLastDay } from '../services/queries/overview.js';
import { readCauses } from '../store/counts.js';
import { readMeta } from '../store/meta.js';
import { iso, within } from '../time.js';
import { Choice } from '../validation.js';
import { ADMIN, PUBLIC } from './access.js';
import { type Api, answer, operation } from './api.js';
import { Count, Nullable, PageOf, Text, Time } from './schemas/common.js';

const status = Choice(LEVELS, { description: 'fail is answered with 503.' });
const Check = Type.Object(
  { status, problems: Type.Array(Type.String(), { description: 'What is wrong, in plain words.' }) },
  { title: 'Check', additionalProperties: true, description: 'Each check adds figures of its own.' },
);
const Health = Type.Object(
  {
    status,
    checkedAt: Time('When the figures were read; at most 15 s ago.'),
    checks: Type.Object(
      { database: Check, redis: Check, sender: Check, accounts: Check, queue: Check, runs: Check },
      { title: 'Checks' },
    ),
  },
  { title: 'Health' },
);
const Probe = Type.Object({ status }, { title: 'Probe' });
const Hour = Type.Object(
  {
    from: Time('The start of the hour.'),
    sent: Count('Messages sent.'),
    failed: Count('Messages that died and are still dead.'),
  },
  { title: 'Hour' },
);
const Cause = Type.Object(
  { lastError: Nullable(Text('What they died of.')), count: Count('How many.'), lastAt: Time('The latest death.') },
  { title: 'Cause' },
);

export function healthRoutes(api: Api, { core, health, snapshots }: Pick<App, 'core' | 'health' | 'snapshots'>): void {
  api.get(
    '/health',
    {
      config: PUBLIC,
      schema: {
        ...operation(
          'Health',
          'getHealth',
          'Is mail flowing?',
          'Holds no address or subject, answers within 2 s whatever is down, and may be scraped every second.',
        ),
        response: { 200: answer(Health, 'pass or warn.'), 503: answer(Health, 'fail.') },
      },
    },
    async (_, reply) => {
      const report = await health(Date.now());
      return reply
        .code(report.status === 'fail' ? 503 : 200)
        .header('cache-control', 'no-store')
        .send(report);
    },
  );

  api.get(
    '/health/live',
    {
      config: PUBLIC,
      schema: {
        ...operation('Health', 'getLiveness', 'Is the process alive?', 'Looks at nothing else.'),
        response: { 200: answer(Probe, 'Alive.') },
      },
    },
    async () => ({ status: 'pass' as const }),
  );

  api.get(
    '/health/ready',
    {
      config: PUBLIC,
      schema: {
        ...operation(
          'Health',
          'getReadiness',
          'Can it take mail?',
          'Looks at the database alone, so a mail outage never takes the API out of service.',
        ),
        response: { 200: answer(Probe, 'Ready.'), 503: answer(Probe, 'The database is unavailable.') },
      },
    },
    async (_, reply) => {
      const answers = await within(1500, readMeta(core.store.internal, 'owner'), () => new StoreUnavailable()).then(
        () => true,
        () => false,
      );
      return reply.code(answers ? 200 : 503).send({ status: answers ? 'pass' : 'fail' });
    },
  );

  api.get(
    '/metrics',
    {
      config: ADMIN,
      schema: {
        ...operation(
          'Health',
          'getMetrics',
          'Figures for Prometheus',
          'The outbox_ figures come from the database, so any instance speaks for all.',
        ),
        response: {
          200: { description: "Prometheus's text format.", content: { 'text/plain': { schema: Type.String() } } },
        },
      },
    },
    async (_, reply) => {
      const now = Date.now();
      const [report, snapshot] = await Promise.all([health(now), snapshots.read().catch(() => undefined)]);
      return reply.type(Registry.PROMETHEUS_CONTENT_TYPE).send(await writeMetrics(core, report, snapshot));
    },
  );

  api.get(
    '/v1/activity',
    {
      config: ADMIN,
      schema: {
        ...operation('Health', 'getActivity', 'The last day, by the hour', 'Oldest first.'),
        response: { 200: PageOf(Hour, 'HourPage', '24 hours.') },
      },
    },
    async () => ({ items: await readLastDay(core, Date.now()), nextCursor: null }),
  );

  api.get(
    '/v1/dead-letters',
    {
      config: ADMIN,
      schema: {
        ...operation(
          'Operate',
          'listDeadLetterCauses',
          'Dead letters by cause',
          'The 100 commonest among those not acknowledged. Filter messages by lastError to act on one.',
        ),
        response: { 200: PageOf(Cause, 'CausePage', 'Commonest first.') },
      },
    },
    async () => ({
      items: (await readCauses(core.store.internal, 100)).map(({ lastError, total, lastAt }) => ({
        lastError,
        count: total,
        lastAt: iso(lastAt),
      })),
      nextCursor: null,
    }),
  );
}

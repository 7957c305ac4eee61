import Type from 'typebox';
import type { Core } from '../services/core.js';
import { closeRun, reportRun, showRun } from '../services/schedules/run-log.js';
import { listRuns } from '../store/runs.js';
import { Choice, Closed } from '../validation.js';
import { type Access, ADMIN } from './access.js';
import { type Api, operation } from './api.js';
import { Count, Id, LocalTime, Nullable, PageOf, pageOf, paging, readPaging, Text, Time } from './schemas/common.js';

const { Optional } = Type;
const RunStatus = Choice(['OK', 'NG'], { description: 'NG is a failure.' });
const method = Text("The job's name, which a schedule of the same name watches.", {
  minLength: 1,
  maxLength: 128,
  pattern: '\\S',
});
const source = Optional(Text("Where it ran. By default, the API key's name.", { maxLength: 128 }));

export const Run = Type.Object(
  {
    id: Count("The run's id."),
    source: Text("Where it ran; outbox for the service's own."),
    method: Text("The job's name."),
    param1: Nullable(Text('Its first parameter.')),
    startedAt: Time('When it began.'),
    endedAt: Nullable(Time('Null while it runs.')),
    status: Nullable(Text('OK or NG; null while it runs.')),
    error: Nullable(Text('Why it failed.')),
  },
  { title: 'Run', description: 'The run.' },
);

const end = {
  endedAt: Optional(LocalTime('By default, now.')),
  status: Optional(RunStatus),
  error: Optional(Text('Why it failed. Makes the status NG by default.', { maxLength: 100_000 })),
};

export function runRoutes(api: Api, core: Core): void {
  const config = { access: { scopes: ['runs'] } satisfies Access };

  api.post(
    '/v1/runs',
    {
      config,
      schema: {
        ...operation(
          'Schedules',
          'reportRun',
          'Report a run',
          'For a job that runs elsewhere. With a status, an error or endedAt, the run is over.',
        ),
        body: Closed(
          {
            method,
            source,
            param1: Optional(
              Type.Unsafe<string | number>({
                type: ['string', 'number'],
                maxLength: 1000,
                description: 'Its first parameter.',
              }),
            ),
            startedAt: Optional(LocalTime('By default, now.')),
            ...end,
          },
          { title: 'NewRun', examples: [{ method: 'nightly-backup' }] },
        ),
        response: { 201: Run },
      },
    },
    async ({ body, reach }, reply) =>
      reply.code(201).send(showRun(await reportRun(core, reach.caller, body, Date.now()))),
  );

  api.patch(
    '/v1/runs/:id',
    {
      config,
      schema: {
        ...operation(
          'Schedules',
          'closeRun',
          'End a run',
          'Also closes an orphan, whose process is gone. A result is never overwritten.',
          [404, 409],
        ),
        params: Closed({ id: Id }),
        body: Closed(end, { title: 'RunEnd', examples: [{ status: 'OK' }] }),
        response: { 200: Run },
      },
    },
    async ({ params, body, reach }) => showRun(await closeRun(core, reach.caller, params.id, body, Date.now())),
  );

  api.get(
    '/v1/runs',
    {
      config: ADMIN,
      schema: {
        ...operation(
          'Schedules',
          'listRuns',
          'List runs',
          'Newest first. Runs in runLogView are watched, but not listed.',
        ),
        querystring: Closed({ method: Optional(method), source, status: Optional(RunStatus), ...paging }),
        response: { 200: PageOf(Run, 'RunPage', 'One page.') },
      },
    },
    async ({ query }) => {
      const { limit, before } = readPaging(query);
      return pageOf(
        (await listRuns(core.store.internal, query, before, limit + 1)).map(showRun),
        limit,
        (run) => run.id,
      );
    },
  );
}

import Type from 'typebox';
import type { Core } from '../services/core.js';
import { showRun } from '../services/schedules/run-log.js';
import {
  listSchedules,
  putSchedule,
  removeSchedule,
  type ScheduleView,
  showSchedule,
} from '../services/schedules/schedules.js';
import type { TaskRunner } from '../services/schedules/task-runner.js';
import { FORMATS } from '../services/spreadsheets.js';
import { Choice, Closed, Dictionary } from '../validation.js';
import { ADMIN } from './access.js';
import { type Api, answer, operation } from './api.js';
import { Etag, editOf, Preconditions, withEtag } from './edits.js';
import { Run } from './runs.js';
import { Addresses, Flag, NoContent, Nullable, PageOf, Reference, Text, Time } from './schemas/common.js';

const { Optional } = Type;

const settings = {
  cron: Text('Five fields, or six with seconds, in the configured time zone.', { maxLength: 200 }),
  task: Optional(
    Text('A task of the configuration, or archive. Without one, the schedule describes a job that runs elsewhere.'),
  ),
  params: Optional(
    Dictionary(Type.Unsafe<string | number | boolean | null>({ type: ['string', 'number', 'boolean', 'null'] }), {
      maxProperties: 100,
      description: "The task's parameters, by name.",
    }),
  ),
  enabled: Optional(Flag('True by default.')),
  graceMinutes: Optional(
    Type.Number({
      exclusiveMinimum: 0,
      maximum: 1_000_000,
      description: 'How late a run may be before SKD_MISSED counts it. 15 by default.',
    }),
  ),
  mail: Optional(
    Closed(
      {
        to: Optional(Addresses('Who gets all the rows.')),
        toColumn: Optional(
          Text('A column of addresses. Each gets a message with only its own rows.', { maxLength: 128 }),
        ),
        cc: Optional(Addresses('Copies of each message.')),
        bcc: Optional(Addresses('Hidden copies of each message.')),
        account: Optional(Text('The account to send from. By default, defaultAccount.')),
        subject: Optional(
          Text("Required without a template. Takes the place of a template's subject.", { maxLength: 1000 }),
        ),
        filename: Optional(Text("Of the attached file. By default, the schedule's name.", { maxLength: 200 })),
        format: Optional(Choice(FORMATS, { description: 'csv by default, unless filename ends in .xlsx.' })),
        template: Optional(
          Reference('Takes the place of the table. It gets rows, columns, params, schedule and startedAt.'),
        ),
        refnoTemplate: Optional(Reference('A link to find the reports by. By default, template.')),
      },
      { title: 'ReportMail', description: "Sends the task's rows as a table and a file. No rows, no mail." },
    ),
  ),
};

const Schedule = Type.Object(
  {
    name: Text('Its name, which is the method of its runs.'),
    ...settings,
    nextRunAt: Nullable(Time('Null while disabled.')),
    lastRun: Optional(Run),
    etag: Etag,
  },
  { title: 'Schedule', description: 'The schedule.' },
);

const show = ({ lastRun, ...schedule }: ScheduleView) => ({ ...schedule, lastRun: lastRun && showRun(lastRun) });

export function scheduleRoutes(api: Api, core: Core, tasks: TaskRunner): void {
  const params = Closed({ name: Text("The schedule's name.", { maxLength: 100, pattern: '\\S' }) });
  const config = ADMIN;

  api.get(
    '/v1/schedules',
    {
      config,
      schema: {
        ...operation('Schedules', 'listSchedules', 'List the schedules', 'By name, each with its last run.'),
        response: { 200: PageOf(Schedule, 'SchedulePage', 'All schedules.') },
      },
    },
    async () => ({ items: (await listSchedules(core, Date.now())).map(show), nextCursor: null }),
  );

  api.get(
    '/v1/schedules/:name',
    {
      config,
      schema: {
        ...operation('Schedules', 'getSchedule', 'Read a schedule', 'With its last run.', [404]),
        params,
        response: { 200: Schedule },
      },
    },
    async ({ params }, reply) => withEtag(reply, show(await showSchedule(core, params.name, Date.now()))),
  );

  api.put(
    '/v1/schedules/:name',
    {
      config,
      schema: {
        ...operation(
          'Schedules',
          'putSchedule',
          'Save a schedule',
          'Replaces it whole. Each due time runs once, however many instances are up.',
          [412],
        ),
        params,
        headers: Preconditions,
        body: Closed(settings, {
          title: 'ScheduleSettings',
          examples: [{ cron: '0 3 * * *', task: 'archive', params: { olderThanDays: 90 } }],
        }),
        response: { 200: Schedule },
      },
    },
    async (request, reply) =>
      withEtag(reply, show(await putSchedule(core, request.params.name.trim(), request.body, editOf(request)))),
  );

  api.delete(
    '/v1/schedules/:name',
    {
      config,
      schema: {
        ...operation('Schedules', 'deleteSchedule', 'Delete a schedule', 'Its runs stay in the log.', [404, 412]),
        params,
        headers: Preconditions,
        response: { 204: NoContent('Deleted.') },
      },
    },
    async (request, reply) => {
      await removeSchedule(core, request.params.name, editOf(request));
      return reply.code(204).send(null);
    },
  );

  api.post(
    '/v1/schedules/:name/run',
    {
      config,
      schema: {
        ...operation(
          'Schedules',
          'runSchedule',
          'Run a schedule now',
          'Enabled or not, but never beside its own previous run.',
          [404, 409],
        ),
        params,
        response: { 202: answer(Run, 'The run has begun; GET /v1/runs shows its end.') },
      },
    },
    async (request, reply) => reply.code(202).send(showRun(await tasks.startNow(request.params.name, editOf(request)))),
  );
}

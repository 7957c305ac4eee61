import { useState } from 'preact/hooks';
import { path, post, put, request } from '../client/api.js';
import type { Schedule, ScheduleInput } from '../client/types.js';
import { useAction } from '../client/use-action.js';
import { useLoadIfExists } from '../client/use-load.js';
import { Dialog } from '../parts/dialog.js';
import { Loaded, Outcome } from '../parts/feedback.js';
import { Check, Code, Form, Input, readObject, Select, Submit, type Values } from '../parts/form.js';
import { Card, Page } from '../parts/page.js';
import { time } from '../parts/values.js';
import { go } from '../route.js';
import { RunLog } from './runs.js';

const MAIL_FIELDS = {
  to: ['Report to', "Gets all of the task's rows, if any."],
  toColumn: ['Report to column', 'Each address in this column gets only its own rows.'],
  cc: ['Report cc'],
  bcc: ['Report bcc'],
  subject: ['Report subject'],
  account: ['Report account'],
  filename: ['Report file name'],
  template: ['Report template', 'Takes the place of the table.'],
  refnoTemplate: ['Report REFNO_TEMPLATE', 'To find the reports by.'],
} satisfies Record<Exclude<keyof NonNullable<Schedule['mail']>, 'format'>, string[]>;

function readSettings({ cron = '', task, params, enabled, graceMinutes, ...mail }: Values): ScheduleInput {
  return {
    cron,
    enabled: Boolean(enabled),
    graceMinutes: Number(graceMinutes),
    task: task?.trim() || undefined,
    params: params?.trim() ? (readObject('Parameters', params) as ScheduleInput['params']) : undefined,
    mail: Object.values(mail).some(Boolean) ? mail : undefined,
  };
}

function Settings({ schedule, url, onSaved }: { schedule: Schedule | null; url: string; onSaved(): void }) {
  const { enabled = true, cron, task, params, graceMinutes = 15, mail }: Partial<Schedule> = schedule ?? {};
  const action = useAction();
  const save = (values: Values) =>
    action.run(async () => {
      await put(url, { body: readSettings(values) });
      onSaved();
      return 'Saved.';
    });
  return (
    <Form class="stack" onSubmit={save}>
      <Check name="enabled" label="Enabled" defaultChecked={enabled} />
      <div class="fields wide">
        <Input
          name="cron"
          label="Cron"
          hint="Such as 0 3 * * *, in the service's time zone."
          defaultValue={cron}
          required
        />
        <Input
          name="task"
          label="Task"
          hint="archive, a configured task, or empty for a job elsewhere."
          defaultValue={task}
        />
        <Input
          name="graceMinutes"
          type="number"
          label="Grace (minutes)"
          hint="A run that is later than this counts as missed."
          defaultValue={String(graceMinutes)}
          required
        />
      </div>
      <Code
        name="params"
        label="Parameters"
        hint='JSON, such as {"olderThanDays": 90}.'
        rows={3}
        defaultValue={params && JSON.stringify(params, null, 2)}
      />
      <div class="fields wide">
        {Object.entries(MAIL_FIELDS).map(([name, [label = '', hint]]) => (
          <Input
            key={name}
            {...{ name, label, hint }}
            defaultValue={[mail?.[name as keyof typeof MAIL_FIELDS] ?? []].flat().join('; ')}
          />
        ))}
        <Select
          name="format"
          label="Report format"
          defaultValue={mail?.format}
          options={[
            ['', 'By the file name, or CSV'],
            ['csv', 'CSV'],
            ['xlsx', 'Excel'],
          ]}
        />
      </div>
      <Outcome of={action} />
      <div class="buttons">
        <Submit busy={action.busy}>Save</Submit>
      </div>
    </Form>
  );
}

const refreshMs = (schedule?: Schedule | null): number => (schedule?.lastRun?.endedAt === null ? 1000 : 10_000);

export function SchedulePage({ name }: { name: string }) {
  const url = path`v1/schedules/${name}`;
  const load = useLoadIfExists<Schedule>(url, { refreshMs });
  const action = useAction();
  const [isDeleting, setDeleting] = useState(false);
  const { data: schedule } = load;

  const runNow = () =>
    post(`${url}/run`)
      .then(load.reload)
      .then(() => 'The run has begun.');
  const remove = () => request('DELETE', url).then(() => go('#/schedules'));

  const next = schedule?.nextRunAt ? <>Next due at {time(schedule.nextRunAt)}.</> : schedule && 'Disabled.';
  const actions = schedule && (
    <div class="buttons">
      <button type="button" onClick={() => setDeleting(true)}>
        Delete…
      </button>
      {schedule.task && (
        <button type="button" aria-disabled={action.busy} onClick={() => action.run(runNow)}>
          Run now
        </button>
      )}
    </div>
  );
  return (
    <Page title={name} lead={schedule === null ? 'A new schedule, not saved yet.' : next} actions={actions}>
      <Outcome of={action} />
      <Loaded load={load}>
        {(saved) => (
          <Card title="Settings">
            <Settings schedule={saved} url={url} onSaved={load.reload} />
          </Card>
        )}
      </Loaded>
      {schedule && (
        <Card title="Runs">
          {/* Read again whenever a run begins or ends. */}
          <RunLog key={JSON.stringify(schedule.lastRun ?? null)} filter={{ method: schedule.name }} />
        </Card>
      )}
      {isDeleting && (
        <Dialog title="Delete this schedule?" confirm="Delete" onConfirm={remove} onClose={() => setDeleting(false)}>
          <p>{name} will no longer be run or watched. Its runs stay in the log.</p>
        </Dialog>
      )}
    </Page>
  );
}

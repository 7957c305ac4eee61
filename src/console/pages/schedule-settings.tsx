import { putOver } from '../client/api.js';
import { useDraft } from '../client/drafts.js';
import { useMe } from '../client/rights.js';
import type { Schedule, ScheduleInput } from '../client/types.js';
import type { Load } from '../client/use-load.js';
import { addressLine } from '../format.js';
import { AccountField } from '../parts/account-field.js';
import { Editor } from '../parts/editor.js';
import { Check, Code, Input, type Options, Select, ZonedInput } from '../parts/fields.js';
import { readObject, type Values } from '../parts/form.js';
import { links, urls } from '../route.js';

type Mail = NonNullable<Schedule['mail']>;

const MAIL_TEXTS = {
  to: ['Report to', "Gets all of the task's rows, if any."],
  toColumn: ['Report to column', 'Each address in this column gets only its own rows.'],
  cc: ['Report cc'],
  bcc: ['Report bcc'],
  subject: ['Report subject'],
  filename: ['Report file name'],
  template: ['Report template', 'Takes the place of the table.'],
  refnoTemplate: ['Report REFNO_TEMPLATE', 'To find the reports by.'],
} satisfies Record<Exclude<keyof Mail, 'format' | 'account'>, string[]>;

const MAIL_NAMES = [...Object.keys(MAIL_TEXTS), 'format', 'account'] as (keyof Mail)[];
const FORMATS = Object.entries({ '': 'By the file name, or CSV', csv: 'CSV', xlsx: 'Excel' });

function valuesOf({
  enabled = true,
  cron = '',
  task = '',
  params,
  graceMinutes = 15,
  mail,
}: Partial<Schedule>): Values {
  const mailValues = MAIL_NAMES.map((name) => [`mail.${name}`, addressLine([mail?.[name] ?? []].flat().map(String))]);
  return {
    enabled: enabled ? 'true' : '',
    cron,
    task,
    graceMinutes: String(graceMinutes),
    params: params ? JSON.stringify(params, null, 2) : '',
    ...Object.fromEntries(mailValues),
  };
}

function readSettings({ cron = '', task, params, enabled, graceMinutes, ...rest }: Values): ScheduleInput {
  const mail = MAIL_NAMES.map((name) => [name, rest[`mail.${name}`]?.trim()]).filter(([, value]) => value);
  if (mail.length && !task)
    throw new Error('task: choose a task, or empty the report fields. Only a task makes a report');
  return {
    cron,
    enabled: Boolean(enabled),
    graceMinutes: Number(graceMinutes),
    task: task || undefined,
    params: params?.trim() ? (readObject('params', params) as ScheduleInput['params']) : undefined,
    mail: mail.length ? Object.fromEntries(mail) : undefined,
  };
}

export function ScheduleSettings({ name, load }: { name: string; load: Load<Schedule | null> }) {
  const draft = useDraft(links.schedule(name), valuesOf(load.data ?? {}), load.data?.etag);
  const tasks: Options = [
    ['', 'None: the job runs elsewhere'],
    ...useMe().tasks.map((task): [string, string] => [task, task]),
  ];

  async function save(): Promise<string> {
    const body = readSettings(draft.content);
    load.replace(await draft.save((etag) => putOver<Schedule>(etag, urls.schedule(name), body)).finally(load.reload));
    return `Saved the schedule ${name}.`;
  }

  return (
    <Editor title="Settings" draft={draft} onSave={save}>
      <Check name="enabled" label="Enabled" />
      <div class="fields wide">
        <ZonedInput name="cron" label="Cron" hint="For example, 0 3 * * * is every day at 03:00." required />
        <Select name="task" label="Task" options={tasks} />
        <Input
          name="graceMinutes"
          type="number"
          label="Grace (minutes)"
          hint="A run that is later than this counts as missed."
          required
        />
      </div>
      <Code name="params" label="Parameters" hint='JSON, such as {"olderThanDays": 90}.' rows={3} />
      <div class="fields wide">
        {Object.entries(MAIL_TEXTS).map(([field, [label = '', hint]]) => (
          <Input key={field} name={`mail.${field}`} label={label} hint={hint} />
        ))}
        <AccountField name="mail.account" label="Report account" none="The default account" />
        <Select name="mail.format" label="Report format" options={FORMATS} />
      </div>
    </Editor>
  );
}

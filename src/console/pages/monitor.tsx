import { useState } from 'preact/hooks';
import { path, post, put } from '../client/api.js';
import type { Evaluation, PastResult, Rule, TestNotice, Verdict } from '../client/types.js';
import { useAction } from '../client/use-action.js';
import { useLoad } from '../client/use-load.js';
import { usePages } from '../client/use-pages.js';
import { count, number, words } from '../format.js';
import { Empty, Loaded, Outcome } from '../parts/feedback.js';
import { Check, Form, Input, Select, Submit, type Values } from '../parts/form.js';
import { Card, Page } from '../parts/page.js';
import { PagedTable, Table } from '../parts/table.js';
import { Badge, reply, time } from '../parts/values.js';
import { links } from '../route.js';
import { adviceOn, findRule, reasonText, thresholdLabel } from './rules.js';

const LANGUAGES: Record<Rule['language'], string> = { en: 'English', pl: 'Polski', 'zh-TW': '繁體中文' };

function Settings({ rule, url, onSaved }: { rule: Rule; url: string; onSaved(): void }) {
  const action = useAction();
  const save = (values: Values) =>
    action.run(async () => {
      const body = {
        enabled: Boolean(values.enabled),
        recipients: values.recipients?.trim() || [],
        cron: values.cron,
        language: values.language,
        suppressHours: Number(values.suppressHours),
        thresholds: Object.fromEntries(Object.keys(rule.thresholds).map((name) => [name, Number(values[name])])),
      };
      await put(url, { body });
      onSaved();
      return 'Saved.';
    });
  const amount = (name: string, label: string, value: number) => (
    <Input key={name} type="number" name={name} label={label} defaultValue={String(value)} required />
  );
  return (
    <Form class="stack" onSubmit={save}>
      <Check name="enabled" label="Give notices" defaultChecked={rule.enabled} />
      <Input name="recipients" label="Recipients" defaultValue={rule.recipients ?? ''} />
      <Input name="cron" label="Cron" hint="When the rule is checked." defaultValue={rule.cron} required />
      {Object.entries(rule.thresholds).map(([name, value]) => amount(name, thresholdLabel(name), value))}
      {amount('suppressHours', 'Remind after (hours)', rule.suppressHours)}
      <Select name="language" label="Language" options={Object.entries(LANGUAGES)} defaultValue={rule.language} />
      <Outcome of={action} />
      <div class="buttons">
        <Submit busy={action.busy}>Save</Submit>
      </div>
    </Form>
  );
}

const Hits = ({ evaluation: { hits, total } }: { evaluation: Evaluation }) => (
  <Card title="Hits now" actions={total > hits.length && <small>{`${hits.length} of ${number(total)}`}</small>}>
    {[...new Set(hits.map((hit) => hit.condition))].map((condition) => (
      <p key={condition} class="muted">
        {words(condition)}: {adviceOn(condition)}
      </p>
    ))}
    <Table
      label="Hits"
      rows={hits}
      empty={<Empty title="Nothing found" />}
      columns={{
        Condition: ({ condition }) => <Badge tone="warn">{words(condition)}</Badge>,
        What: ({ id, method, subject, to, source, cron }) => (
          <>
            {method ? (
              <a href={links.runs({ method })}>{method}</a>
            ) : (
              <a href={links.message(id)}>{subject || `Message ${id}`}</a>
            )}
            <small class="clipped">{to ?? source ?? cron}</small>
          </>
        ),
        Since: ({ dueAt, createdAt, startedAt }) => time(dueAt ?? createdAt ?? startedAt),
        Error: ({ lastError, error }) => reply(lastError ?? error),
      }}
    />
  </Card>
);

const noticeLink = (id: number | null) => id !== null && <a href={links.message(id)}>Message {id}</a>;

const History = ({ url }: { url: string }) => (
  <PagedTable
    label="Past checks"
    pages={usePages<PastResult>(`${url}/history`)}
    empty={<Empty title="Not checked yet" />}
    columns={{
      When: ({ at }) => time(at),
      Hits: ({ total }) => number(total),
      Result: ({ reason }) => reasonText(reason),
      Notice: ({ messageId }) => noticeLink(messageId),
    }}
  />
);

export function MonitorPage({ code }: { code: string }) {
  const url = path`v1/monitors/${code}`;
  const load = useLoad<Evaluation>(url);
  const action = useAction();
  const [runs, setRuns] = useState(0);

  async function runNow() {
    const { total, reason } = await post<Verdict>(`${url}/run`);
    load.reload();
    setRuns(runs + 1);
    return `${count(total, 'hit')}. ${reasonText(reason)}`;
  }

  async function sendTest() {
    const { messageId, webhook } = await post<TestNotice>(`${url}/test`);
    return (
      <>
        {messageId !== null && <>A sample notice is queued: {noticeLink(messageId)}. </>}
        {webhook && `Webhook: ${webhook}.`}
      </>
    );
  }

  const rule = findRule(code);
  const actions = load.data && (
    <div class="buttons">
      <button type="button" aria-disabled={action.busy} onClick={() => action.run(sendTest)}>
        Send a test notice
      </button>
      <button type="button" aria-disabled={action.busy} onClick={() => action.run(runNow)}>
        Run now
      </button>
    </div>
  );
  return (
    <Page title={rule?.title ?? code} lead={rule && `${code} · ${rule.watches}`} actions={actions}>
      <Outcome of={action} />
      <Loaded load={load}>
        {(evaluation) => (
          <div class="columns">
            <div class="stack">
              <Hits evaluation={evaluation} />
              <Card title="Past checks">
                <History key={runs} url={url} />
              </Card>
            </div>
            <Card title="Settings">
              <Settings rule={evaluation} url={url} onSaved={load.reload} />
            </Card>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

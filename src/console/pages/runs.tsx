import { hasStatus, patch, type Query } from '../client/api.js';
import { useMe, useRights } from '../client/rights.js';
import type { Run } from '../client/types.js';
import { usePages } from '../client/use-pages.js';
import { go } from '../client/visits.js';
import { duration } from '../format.js';
import { Dialog, DialogButton } from '../parts/dialog.js';
import { Empty } from '../parts/feedback.js';
import { Input, Select, Submit } from '../parts/fields.js';
import { Form } from '../parts/form.js';
import { Card, Page } from '../parts/page.js';
import { PagedTable } from '../parts/table.js';
import { RunBadge, reply, time } from '../parts/values.js';
import { links } from '../route.js';

const RESULTS = Object.entries({ '': 'Any', OK: 'OK', NG: 'Failed' });
const LABELS = { method: 'Job', source: 'Source', status: 'Result' };

/** The API calls a failed run NG, which the console never does. */
function inOwnWords(error: Error): never {
  throw hasStatus(error, 409) ? new Error(error.message.replace(/, as NG$/, ', as failed')) : error;
}

/** For a run whose process is gone, which would otherwise count as hung for ever. */
function EndRun({ run, onChanged }: { run: Run; onChanged(): void }) {
  const body = { error: `Ended by hand in the console, by ${useMe().name}` };
  // The service refuses a run that has ended meanwhile, and one of its own that is still working.
  const end = () =>
    patch(`v1/runs/${run.id}`, { body })
      .catch(inOwnWords)
      .finally(onChanged)
      .then(() => `Run ${run.id} is marked as failed.`);
  return (
    <DialogButton label="End run">
      <Dialog title="End this run?" confirm="Mark as failed" onConfirm={end}>
        <p>
          The run of {run.method} that began at {time(run.startedAt)} will end in the log only. Do this when its process
          is gone.
        </p>
      </Dialog>
    </DialogButton>
  );
}

export function RunLog({ filter }: { filter: Query }) {
  const pages = usePages<Run>('v1/runs', filter);
  const { endsRuns, managesService } = useRights();
  const canEnd = ({ endedAt, source }: Run): boolean => !endedAt && (managesService || source !== 'outbox');
  return (
    <PagedTable
      label="Runs"
      pages={pages}
      labels={LABELS}
      empty={<Empty title="No runs found" />}
      columns={{
        Result: (run) => <RunBadge run={run} />,
        Job: ({ method, param1 }) => (
          <>
            {method}
            {param1 && <small class="clipped">{param1}</small>}
          </>
        ),
        Run: ({ id }) => <span class="whole">{id}</span>,
        Source: ({ source }) => source,
        Started: ({ startedAt }) => time(startedAt),
        Took: ({ startedAt, endedAt }) =>
          endedAt && <span class="whole">{duration((Date.parse(endedAt) - Date.parse(startedAt)) / 1000)}</span>,
        Error: ({ error }) => reply(error),
        Actions: endsRuns && ((run) => canEnd(run) && <EndRun run={run} onChanged={pages.reload} />),
      }}
    />
  );
}

export const Runs = ({ query: { method, source, status } }: { query: Query }) => (
  <Page title="Runs" lead="The service's own tasks, and the runs that other jobs report.">
    <Form class="card" onSubmit={(filter) => go(links.runs(filter))}>
      <div class="fields">
        <Input name="method" label={LABELS.method} defaultValue={method} />
        <Input name="source" label={LABELS.source} defaultValue={source} />
        <Select name="status" label={LABELS.status} options={RESULTS} defaultValue={status} />
        <div class="buttons">
          <Submit>Search</Submit>
        </div>
      </div>
    </Form>
    <Card title="Newest first">
      <RunLog filter={{ method: method?.trim(), source: source?.trim(), status }} />
    </Card>
  </Page>
);

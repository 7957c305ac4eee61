import { useState } from 'preact/hooks';
import { type Query, request } from '../client/api.js';
import type { Run } from '../client/types.js';
import { usePages } from '../client/use-pages.js';
import { duration } from '../format.js';
import { Dialog } from '../parts/dialog.js';
import { Empty } from '../parts/feedback.js';
import { Form, Input, Select, Submit } from '../parts/form.js';
import { Card, Page } from '../parts/page.js';
import { PagedTable } from '../parts/table.js';
import { RunBadge, reply, time } from '../parts/values.js';
import { go, links } from '../route.js';

const RESULTS = Object.entries({ '': 'Any', OK: 'OK', NG: 'Failed' });

/** For a run whose process is gone, which would otherwise count as hung for ever. */
function CloseRun({ run, onDone, onClose }: { run: Run; onDone(): void; onClose(): void }) {
  const body = { error: 'Ended by hand in the console' };
  const end = () => request('PATCH', `v1/runs/${run.id}`, { body }).then(onDone);
  return (
    <Dialog title="End this run?" confirm="WriteBack as failed" onConfirm={end} onClose={onClose}>
      <p>This ends the run of {run.method} in the log only. If its process is still alive, it goes on.</p>
    </Dialog>
  );
}

function RunTable({ filter, onEnd }: { filter: Query; onEnd(run: Run): void }) {
  return (
    <PagedTable
      label="Runs"
      pages={usePages<Run>('v1/runs', filter)}
      empty={<Empty title="No runs found" />}
      columns={{
        Result: (run) => <RunBadge run={run} />,
        Job: ({ method, param1 }) => (
          <>
            {method}
            {param1 && <small class="clipped">{param1}</small>}
          </>
        ),
        Source: ({ source }) => source,
        Started: ({ startedAt }) => time(startedAt),
        Took: ({ startedAt, endedAt }) =>
          endedAt && <span class="whole">{duration((Date.parse(endedAt) - Date.parse(startedAt)) / 1000)}</span>,
        Error: ({ error }) => reply(error),
        Actions: (run) =>
          !run.endedAt && (
            <button type="button" onClick={() => onEnd(run)}>
              End run…
            </button>
          ),
      }}
    />
  );
}

export function RunLog({ filter }: { filter: Query }) {
  const [ending, setEnding] = useState<Run>();
  const [round, setRound] = useState(0);
  return (
    <>
      <RunTable key={round} filter={filter} onEnd={setEnding} />
      {ending && <CloseRun run={ending} onDone={() => setRound(round + 1)} onClose={() => setEnding(undefined)} />}
    </>
  );
}

export function Runs({ query: { method, source, status } }: { query: Query }) {
  const [round, setRound] = useState(0);
  function submit(filter: Query): void {
    if (links.runs(filter) === location.hash) setRound(round + 1);
    else go(links.runs(filter));
  }
  return (
    <Page title="Runs" lead="The service's own tasks, and the runs that other jobs report.">
      <Form class="card" onSubmit={submit}>
        <div class="fields">
          <Input name="method" label="Job" defaultValue={method} />
          <Input name="source" label="Source" defaultValue={source} />
          <Select name="status" label="Result" options={RESULTS} defaultValue={status} />
          <div class="buttons">
            <Submit>Search</Submit>
          </div>
        </div>
      </Form>
      <Card title="Newest first">
        <RunLog key={round} filter={{ method, source, status }} />
      </Card>
    </Page>
  );
}

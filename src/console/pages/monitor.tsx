import { useRights } from '../client/rights.js';
import type { Evaluation, PastResult } from '../client/types.js';
import { LIVE, useLoad } from '../client/use-load.js';
import { type Pages, usePages } from '../client/use-pages.js';
import { useRemembered } from '../client/visits.js';
import { number, words } from '../format.js';
import { Empty, Loaded } from '../parts/feedback.js';
import { MailState } from '../parts/followers.js';
import { Card, Page } from '../parts/page.js';
import { PagedTable, Table } from '../parts/table.js';
import { Badge, reply, time } from '../parts/values.js';
import { links, urls } from '../route.js';
import { MonitorActions } from './monitor-actions.js';
import { MonitorSettings } from './monitor-settings.js';
import { adviceOn, findRule, reasonText } from './rules.js';

/** On a phone the settings come below the hits, and must stay within reach. */
const FIRST_HITS = 5;

function Hits({ evaluation: { hits, total } }: { evaluation: Evaluation }) {
  const [showsAll, setShowsAll] = useRemembered('all hits', false);
  const shown = showsAll ? hits : hits.slice(0, FIRST_HITS);
  const actions = total > FIRST_HITS && (
    <div class="buttons">
      <small>{`${shown.length} of ${number(total)}`}</small>
      <button type="button" onClick={() => setShowsAll(!showsAll)}>
        Show {showsAll ? FIRST_HITS : hits.length}
      </button>
    </div>
  );
  return (
    <Card title="Hits now" actions={actions}>
      {[...new Set(hits.map((hit) => hit.condition))].map((condition) => (
        <p key={condition} class="muted">
          {words(condition)}: {adviceOn(condition)}
        </p>
      ))}
      <Table
        label="Hits"
        rows={shown}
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
}

const PastChecks = ({ pages }: { pages: Pages<PastResult> }) => (
  <Card title="Past checks">
    <PagedTable
      label="Past checks"
      pages={pages}
      empty={<Empty title="Not checked yet" />}
      columns={{
        When: ({ at }) => time(at),
        Hits: ({ total }) => number(total),
        Result: ({ reason }) => reasonText(reason),
        Notice: ({ messageId }) => messageId !== null && <MailState id={messageId} />,
      }}
    />
  </Card>
);

export function MonitorPage({ code }: { code: string }) {
  const load = useLoad<Evaluation>(urls.monitor(code), LIVE);
  const checks = usePages<PastResult>(`${urls.monitor(code)}/history`);
  const { managesService } = useRights();
  function reload(): void {
    load.reload();
    checks.reload();
  }
  const rule = findRule(code);
  const actions = managesService && load.data && <MonitorActions rule={load.data} onRun={reload} />;
  return (
    <Page title={rule?.title ?? code} lead={rule && `${code} · ${rule.watches}`} actions={actions}>
      <Loaded load={load}>
        {(evaluation) => (
          <div class="columns with-side">
            <Hits evaluation={evaluation} />
            <MonitorSettings rule={evaluation} load={load} />
            <PastChecks pages={checks} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

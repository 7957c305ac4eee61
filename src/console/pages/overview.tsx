import { useRights } from '../client/rights.js';
import type { Health, Hour, Level, Page as PageOf, State } from '../client/types.js';
import { LIVE, useLoad } from '../client/use-load.js';
import { number } from '../format.js';
import { ActivityChart } from '../parts/chart.js';
import { Failure, Loaded, Loading } from '../parts/feedback.js';
import { Card, Page } from '../parts/page.js';
import { STATES, type Tone, time } from '../parts/values.js';
import { links } from '../route.js';
import { Accounts } from './accounts.js';
import { findRule } from './rules.js';

const VERDICTS: Record<Level, { tone: Tone; text: string }> = {
  pass: { tone: 'good', text: 'All is well' },
  warn: { tone: 'warn', text: 'Something needs attention' },
  fail: { tone: 'bad', text: 'Mail is not flowing as it should' },
};

/** A problem that a monitor found begins with its code, which becomes a link in plain words. */
function Problem({ text }: { text: string }) {
  const [code = ''] = text.split(/[: ]/, 1);
  const rule = findRule(code);
  const { seesService } = useRights();
  return (
    <li>
      {rule && (seesService ? <a href={links.monitor(code)}>{rule.title}</a> : rule.title)}
      {rule ? text.slice(code.length) : text}
    </li>
  );
}

function Verdict({ health: { status, checks, checkedAt } }: { health: Health }) {
  const problems = [...new Set(Object.values(checks).flatMap((check) => check.problems))];
  return (
    <section class={`verdict ${VERDICTS[status].tone}`} aria-label="Health">
      <header class="heading">
        <h2>{VERDICTS[status].text}</h2>
        <small>Checked {time(checkedAt)}</small>
      </header>
      {problems.length ? (
        <ul>
          {problems.map((text) => (
            <Problem key={text} text={text} />
          ))}
        </ul>
      ) : (
        <p>A worker is running, no account is paused, and the monitors find nothing.</p>
      )}
    </section>
  );
}

type Counts = Partial<Record<State, number>> | undefined;

/** Acknowledged messages are counted apart, as the health report leaves them out too. */
function Tile({ state, total = 0, acknowledged = 0 }: { state: State; total?: number; acknowledged?: number }) {
  const { label, tone } = STATES[state];
  const open = total - acknowledged;
  return (
    <div class={open ? tone : 'plain'}>
      <a href={links.search({ state, acknowledged: acknowledged ? 'false' : undefined })}>
        {label} <strong class="figure">{number(open)}</strong>
      </a>
      {acknowledged > 0 && (
        <a class="aside" href={links.search({ state, acknowledged: 'true' })}>
          {number(acknowledged)} acknowledged
        </a>
      )}
    </div>
  );
}

function Queue({ health: { checks } }: { health: Health }) {
  const [counts, acknowledged] = [checks.queue.counts as Counts, checks.queue.acknowledged as Counts];
  if (!counts) return null;
  return (
    <nav class="tiles" aria-label="Queue by state">
      {(['N', 'R', 'F', 'H', 'D'] as const).map((state) => (
        <Tile key={state} state={state} total={counts[state]} acknowledged={acknowledged?.[state]} />
      ))}
    </nav>
  );
}

const Activity = () => (
  <Card title="The last 24 hours">
    <Loaded load={useLoad<PageOf<Hour>>('v1/activity', LIVE)}>{({ items }) => <ActivityChart hours={items} />}</Loaded>
  </Card>
);

export function Overview() {
  // The service keeps its report for a while, so it is asked for more often than the parts that it must agree with.
  const { data: health, error, reload } = useLoad<Health>('health', { refreshMs: () => 1000 });
  const { seesService } = useRights();
  return (
    <Page title="Overview">
      {/* Nothing old may stand beside the news that the service is gone, least of all "All is well". */}
      {error ? <Failure error={error} retry={reload} /> : health ? <Verdict health={health} /> : <Loading />}
      {!error && health && seesService && (
        <>
          <Queue health={health} />
          <Activity />
          <Accounts onChanged={reload} />
        </>
      )}
    </Page>
  );
}

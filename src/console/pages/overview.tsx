import { path, post } from '../client/api.js';
import type { Account, Health, Hour, Level, Page as PageOf, State } from '../client/types.js';
import { useAction } from '../client/use-action.js';
import { everyTenSeconds, useLoad } from '../client/use-load.js';
import { dateTime, number } from '../format.js';
import { ActivityChart } from '../parts/chart.js';
import { Loaded, Outcome } from '../parts/feedback.js';
import { Card, Page } from '../parts/page.js';
import { Table } from '../parts/table.js';
import { Badge, reply, STATES, type Tone, time } from '../parts/values.js';
import { links } from '../route.js';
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
  return (
    <li>
      {rule && <a href={links.monitor(code)}>{rule.title}</a>}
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

function Queue({ health }: { health: Health }) {
  const counts = health.checks.queue.counts as Partial<Record<State, number>> | undefined;
  if (!counts) return null;
  return (
    <nav class="tiles" aria-label="Queue by state">
      {(['N', 'R', 'F', 'H', 'D'] as const).map((state) => (
        <a key={state} href={links.search({ state })} class={counts[state] ? STATES[state].tone : 'plain'}>
          {STATES[state].label} <strong class="figure">{number(counts[state] ?? 0)}</strong>
        </a>
      ))}
    </nav>
  );
}

const AccountState = ({ account: { paused, manual, reason, nextProbeAt, carriedBy } }: { account: Account }) => (
  <>
    <Badge tone={paused ? 'warn' : 'good'}>{paused ? 'Paused' : 'Active'}</Badge> {manual ? reason : reply(reason)}
    {carriedBy && <small>{carriedBy} takes its mail meanwhile.</small>}
    {nextProbeAt && <small>Tried again at {dateTime(nextProbeAt)}.</small>}
  </>
);

function Accounts({ onChanged }: { onChanged(): void }) {
  const accounts = useLoad<PageOf<Account>>('v1/accounts', everyTenSeconds);
  const action = useAction();
  const toggle = ({ code, paused }: Account) =>
    action.run(async () => {
      await post(path`v1/accounts/${code}/${paused ? 'resume' : 'pause'}`);
      accounts.reload();
      onChanged();
      return paused ? `${code} is resumed.` : `${code} is paused. Its mail waits until you resume it.`;
    });
  return (
    <Card title="Accounts">
      <Outcome of={action} />
      <Loaded load={accounts}>
        {({ items }) => (
          <Table
            label="Accounts"
            rows={items}
            columns={{
              Account: ({ code }) => <a href={links.search({ account: code })}>{code}</a>,
              Status: (account) => <AccountState account={account} />,
              Waiting: ({ waiting }) => number(waiting),
              'Last sent': ({ lastSentAt }) => time(lastSentAt) || 'Never',
              Actions: (account) => {
                const verb = account.paused ? 'Resume' : 'Pause';
                return (
                  <button type="button" aria-label={`${verb} ${account.code}`} onClick={() => toggle(account)}>
                    {verb}
                  </button>
                );
              },
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Overview() {
  const health = useLoad<Health>('health', { refreshMs: () => 3000 });
  const activity = useLoad<PageOf<Hour>>('v1/activity', { refreshMs: () => 30_000 });
  return (
    <Page title="Overview">
      <Loaded load={health}>
        {(report) => (
          <>
            {/* An old "all is well" must not stand beside the news that the service is gone. */}
            {!health.error && <Verdict health={report} />}
            <Queue health={report} />
          </>
        )}
      </Loaded>
      <Card title="The last 24 hours">
        <Loaded load={activity}>{({ items }) => <ActivityChart hours={items} />}</Loaded>
      </Card>
      <Accounts onChanged={health.reload} />
    </Page>
  );
}

import { path, post } from '../client/api.js';
import { useRights } from '../client/rights.js';
import type { Account, Page } from '../client/types.js';
import { LIVE, useLoad } from '../client/use-load.js';
import { dateTime, number } from '../format.js';
import { Dialog, DialogButton } from '../parts/dialog.js';
import { Loaded, Notice } from '../parts/feedback.js';
import { ActionButton } from '../parts/outcome.js';
import { Card } from '../parts/page.js';
import { Table } from '../parts/table.js';
import { Badge, reply, time } from '../parts/values.js';
import { links } from '../route.js';

const AccountState = ({ account: { paused, manual, reason, nextProbeAt, carriedBy } }: { account: Account }) => (
  <>
    <Badge tone={paused ? 'warn' : 'good'}>{paused ? 'Paused' : 'Active'}</Badge> {manual ? reason : reply(reason)}
    {carriedBy && <small>{carriedBy} takes its mail meanwhile.</small>}
    {nextProbeAt && <small>Tried again at {dateTime(nextProbeAt)}.</small>}
  </>
);

function PauseOrResume({ account: { code, paused, manual }, onChanged }: { account: Account; onChanged(): void }) {
  const change = (verb: string) => post(path`v1/accounts/${code}/${verb}`).then(onChanged);
  const pause = () => change('pause').then(() => `${code} is paused. Its mail waits until you resume it.`);
  async function resume() {
    await change('resume');
    return manual ? (
      `${code} is resumed.`
    ) : (
      <Notice tone="info">{code} is tried again now. If it still fails, it pauses again.</Notice>
    );
  }
  if (paused) return <ActionButton label="Resume" name={`Resume ${code}`} work={resume} />;
  return (
    <DialogButton label="Pause" name={`Pause ${code}`}>
      <Dialog title={`Pause ${code}?`} confirm={`Pause ${code}`} onConfirm={pause}>
        <p>No mail leaves from {code} until someone resumes it. The mail waits, and no other account takes it.</p>
      </Dialog>
    </DialogButton>
  );
}

export function Accounts({ onChanged }: { onChanged(): void }) {
  const accounts = useLoad<Page<Account>>('v1/accounts', LIVE);
  const { managesService } = useRights();
  function reload(): void {
    accounts.reload();
    onChanged();
  }
  return (
    <Card title="Accounts">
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
              Actions: managesService && ((account) => <PauseOrResume account={account} onChanged={reload} />),
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

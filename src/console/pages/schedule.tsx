import { post } from '../client/api.js';
import { useRights } from '../client/rights.js';
import type { Run, Schedule } from '../client/types.js';
import { LIVE, useLoadIfExists } from '../client/use-load.js';
import { addressLine } from '../format.js';
import { DeleteButton } from '../parts/delete-button.js';
import { RunButton } from '../parts/editor.js';
import { Empty, Loaded } from '../parts/feedback.js';
import { RunOutcome } from '../parts/followers.js';
import { Card, Page } from '../parts/page.js';
import { time } from '../parts/values.js';
import { links, urls } from '../route.js';
import { RunLog } from './runs.js';
import { ScheduleSettings } from './schedule-settings.js';

function recipientsOf({ mail }: Schedule): string {
  const fromColumn = mail?.toColumn && `each address in the column ${mail.toColumn}`;
  return [mail?.to, fromColumn, mail?.cc, mail?.bcc].map(addressLine).filter(Boolean).join('; ');
}

export function SchedulePage({ name: typed }: { name: string }) {
  const load = useLoadIfExists<Schedule>(urls.schedule(typed), LIVE);
  const { managesService } = useRights();
  const { data: schedule } = load;
  const name = schedule?.name ?? typed;
  async function runNow() {
    const run = await post<Run>(`${urls.schedule(name)}/run`).finally(load.reload);
    return <RunOutcome run={run} hasReport={Boolean(schedule?.mail)} />;
  }

  const next = schedule?.nextRunAt ? <>Next due at {time(schedule.nextRunAt)}.</> : schedule && 'Disabled.';
  const actions = managesService && schedule && (
    <div class="buttons">
      <DeleteButton
        what={`the schedule ${name}`}
        url={urls.schedule(name)}
        etag={schedule.etag}
        editor={links.schedule(name)}
      >
        It will no longer be run or watched. Its runs stay in the log.
      </DeleteButton>
      {schedule.task && (
        <RunButton label="Run now" editor={links.schedule(name)} recipients={recipientsOf(schedule)} work={runNow} />
      )}
    </div>
  );
  return (
    <Page
      title={name}
      lead={schedule === null && managesService ? 'A new schedule, not saved yet.' : next}
      actions={actions}
    >
      <Loaded load={load} labels={{ name: 'Name' }}>
        {(saved) =>
          saved || managesService ? (
            <ScheduleSettings name={name} load={load} />
          ) : (
            <Empty title="There is no such schedule" />
          )
        }
      </Loaded>
      {schedule && (
        <Card title="Runs">
          <RunLog filter={{ method: name }} />
        </Card>
      )}
    </Page>
  );
}

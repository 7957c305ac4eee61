import { useMe, useRights } from '../client/rights.js';
import type { Page as PageOf, Schedule } from '../client/types.js';
import { LIVE, useLoad } from '../client/use-load.js';
import { UnsavedDrafts } from '../parts/editor.js';
import { Empty, Loaded } from '../parts/feedback.js';
import { NewButton } from '../parts/new-button.js';
import { Card, Page } from '../parts/page.js';
import { Table } from '../parts/table.js';
import { RunBadge, Switched, time } from '../parts/values.js';
import { links, urls } from '../route.js';

// A browser takes a name of one or two dots for a step in the path.
const NAME = {
  name: 'name',
  label: 'Name',
  pattern: String.raw`(?!\s*\.\.?\s*$).*`,
  title: 'A name needs more than dots.',
};

export function Schedules() {
  const schedules = useLoad<PageOf<Schedule>>('v1/schedules', LIVE);
  const { timezone } = useMe();
  return (
    <Page
      title="Schedules"
      lead="Tasks that the service runs, and jobs elsewhere that it watches."
      actions={
        useRights().managesService && (
          <NewButton title="New schedule" field={NAME} urlOf={urls.schedule} linkTo={links.schedule} />
        )
      }
    >
      <UnsavedDrafts section="schedules" />
      <Card title="By name">
        <Loaded load={schedules}>
          {({ items }) => (
            <Table
              label="Schedules"
              rows={items}
              empty={<Empty title="No schedules yet">Add one to archive old mail, send a report or watch a job.</Empty>}
              columns={{
                Name: ({ name }) => <a href={links.schedule(name)}>{name}</a>,
                Task: ({ task }) => task ?? <span class="muted">Runs elsewhere</span>,
                [`Cron (${timezone})`]: ({ cron }) => <code>{cron}</code>,
                Enabled: ({ enabled }) => <Switched on={enabled} />,
                'Next run': ({ nextRunAt }) => time(nextRunAt),
                'Last run': ({ lastRun }) =>
                  lastRun ? (
                    <>
                      <RunBadge run={lastRun} /> {time(lastRun.startedAt)}
                    </>
                  ) : (
                    'Never'
                  ),
              }}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

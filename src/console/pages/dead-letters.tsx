import { useRights } from '../client/rights.js';
import type { Cause, Page as PageOf } from '../client/types.js';
import { LIVE, useLoad } from '../client/use-load.js';
import { count } from '../format.js';
import { BulkButton } from '../parts/bulk.js';
import { Empty, Loaded } from '../parts/feedback.js';
import { Card, Page } from '../parts/page.js';
import { Table } from '../parts/table.js';
import { reply, time } from '../parts/values.js';
import { links } from '../route.js';

const DEAD = { state: 'D', acknowledged: 'false' };

export function DeadLetters() {
  // Refreshed only while it is empty: a new order of rows would move another cause's button under the pointer.
  const causes = useLoad<PageOf<Cause>>('v1/dead-letters', {
    refreshMs: (page) => (page?.items.length ? undefined : LIVE.refreshMs()),
  });
  const { operatesMail } = useRights();
  const onDone = causes.reload;
  return (
    <Page title="Dead letters" lead="Messages that will not be tried again, until you requeue or acknowledge them.">
      <Card
        title="By cause"
        actions={
          Boolean(causes.data?.items.length) && (
            <BulkButton action="requeue" label="Requeue all" filter={DEAD} onDone={onDone} />
          )
        }
      >
        <Loaded load={causes}>
          {({ items }) => (
            <Table
              label="Causes"
              rows={items}
              empty={
                <Empty title="No dead letters">
                  No dead message is waiting for your decision.{' '}
                  <a href={links.search({ ...DEAD, acknowledged: 'true' })}>See the acknowledged ones</a>.
                </Empty>
              }
              columns={{
                Cause: ({ lastError }) => reply(lastError) || 'No error on record',
                Count: ({ lastError, count: total }) => (
                  <a class="whole" href={links.search({ ...DEAD, lastError: lastError ?? undefined })}>
                    {count(total, 'message')}
                  </a>
                ),
                Latest: ({ lastAt }) => time(lastAt),
                // No filter picks out the messages without an error, so their buttons would act on every cause.
                Actions:
                  operatesMail &&
                  (({ lastError }) =>
                    lastError && (
                      <div class="buttons">
                        <BulkButton action="requeue" filter={{ ...DEAD, lastError }} onDone={onDone} />
                        <BulkButton action="acknowledge" filter={{ ...DEAD, lastError }} onDone={onDone} />
                      </div>
                    )),
              }}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

import type { Cause, Page as PageOf } from '../client/types.js';
import { useLoad } from '../client/use-load.js';
import { count } from '../format.js';
import { useBulk } from '../parts/bulk.js';
import { Empty, Loaded, Outcome } from '../parts/feedback.js';
import { Card, Page } from '../parts/page.js';
import { Table } from '../parts/table.js';
import { reply, time } from '../parts/values.js';
import { links } from '../route.js';

const DEAD = { state: 'D', acknowledged: 'false' };

export function DeadLetters() {
  // Not refreshed by itself: a new order of rows would move another cause's button under the pointer.
  const causes = useLoad<PageOf<Cause>>('v1/dead-letters');
  const bulk = useBulk(causes.reload);
  return (
    <Page title="Dead letters" lead="Messages that will not be tried again, until you requeue or acknowledge them.">
      <Outcome of={bulk} />
      <Card
        title="By cause"
        actions={Boolean(causes.data?.items.length) && bulk.button('requeue', DEAD, 'Requeue all')}
      >
        <Loaded load={causes}>
          {({ items }) => (
            <Table
              label="Causes"
              rows={items}
              empty={<Empty title="No dead letters">Nothing is waiting for your decision.</Empty>}
              columns={{
                Cause: ({ lastError }) => reply(lastError) || 'No error on record',
                Count: ({ lastError, count: total }) => (
                  <a class="whole" href={links.search({ ...DEAD, lastError: lastError ?? undefined })}>
                    {count(total, 'message')}
                  </a>
                ),
                Latest: ({ lastAt }) => time(lastAt),
                // No filter picks out the messages without an error, so their buttons would act on every cause.
                Actions: ({ lastError }) =>
                  lastError && (
                    <div class="buttons">
                      {bulk.button('requeue', { ...DEAD, lastError })}
                      {bulk.button('acknowledge', { ...DEAD, lastError })}
                    </div>
                  ),
              }}
            />
          )}
        </Loaded>
      </Card>
      {bulk.dialog}
    </Page>
  );
}

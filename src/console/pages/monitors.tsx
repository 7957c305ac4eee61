import type { Page as PageOf, Rule } from '../client/types.js';
import { LIVE, useLoad } from '../client/use-load.js';
import { count } from '../format.js';
import { UnsavedDrafts } from '../parts/editor.js';
import { Loaded } from '../parts/feedback.js';
import { Card, Page } from '../parts/page.js';
import { Table } from '../parts/table.js';
import { Badge, reply, Switched } from '../parts/values.js';
import { links } from '../route.js';
import { describeRule } from './rules.js';

export function Monitors() {
  const rules = useLoad<PageOf<Rule>>('v1/monitors', LIVE);
  return (
    <Page title="Monitors" lead="Rules that notice silent failure. Health counts their hits even with notices off.">
      <UnsavedDrafts section="monitors" />
      <Card title="Rules">
        <Loaded load={rules}>
          {({ items }) => (
            <Table
              label="Rules"
              rows={items}
              columns={{
                Rule: ({ code }) => (
                  <>
                    <a href={links.monitor(code)}>{describeRule(code).title}</a>
                    <small>{describeRule(code).watches}</small>
                  </>
                ),
                Code: ({ code }) => <code>{code}</code>,
                Now: ({ total, error }) =>
                  reply(error) || <Badge tone={total ? 'warn' : 'good'}>{total ? count(total, 'hit') : 'Clear'}</Badge>,
                Notices: ({ enabled }) => <Switched on={enabled} />,
                Recipients: ({ recipients }) => recipients,
              }}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

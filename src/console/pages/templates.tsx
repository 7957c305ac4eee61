import { useRights } from '../client/rights.js';
import type { TemplateSummary } from '../client/types.js';
import { usePages } from '../client/use-pages.js';
import { UnsavedDrafts } from '../parts/editor.js';
import { Empty } from '../parts/feedback.js';
import { NewButton } from '../parts/new-button.js';
import { Card, Page } from '../parts/page.js';
import { PagedTable } from '../parts/table.js';
import { time } from '../parts/values.js';
import { links, urls } from '../route.js';

const NUMBER = {
  name: 'refnoTemplate',
  label: 'REFNO_TEMPLATE',
  pattern: String.raw`\s*-?[1-9]\d*\s*`,
  title: 'Enter a whole number that does not begin with 0, such as 12.',
};

export function Templates() {
  const pages = usePages<TemplateSummary>('v1/templates');
  return (
    <Page
      title="Templates"
      lead="Liquid templates that the ERP fills with data, by REFNO_TEMPLATE."
      actions={
        useRights().managesService && (
          <NewButton title="New template" field={NUMBER} urlOf={urls.template} linkTo={links.template} />
        )
      }
    >
      <UnsavedDrafts section="templates" />
      <Card title="Newest versions">
        <PagedTable
          label="Templates"
          pages={pages}
          empty={<Empty title="No templates yet">With one, the ERP sends only a number and the data.</Empty>}
          columns={{
            Number: ({ refnoTemplate }) => <span class="whole">{refnoTemplate}</span>,
            Name: ({ name }) => name,
            Subject: ({ refnoTemplate, subject }) => (
              <a href={links.template(refnoTemplate)}>{subject || '(no subject)'}</a>
            ),
            Version: ({ version }) => version,
            Saved: ({ createdAt }) => time(createdAt),
            By: ({ createdBy }) => createdBy,
          }}
        />
      </Card>
    </Page>
  );
}

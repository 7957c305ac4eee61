import type { TemplateSummary } from '../client/types.js';
import { usePages } from '../client/use-pages.js';
import { Empty } from '../parts/feedback.js';
import { NewButton } from '../parts/new-button.js';
import { Card, Page } from '../parts/page.js';
import { PagedTable } from '../parts/table.js';
import { time } from '../parts/values.js';
import { links } from '../route.js';

export function Templates() {
  const pages = usePages<TemplateSummary>('v1/templates');
  return (
    <Page
      title="Templates"
      lead="Liquid templates that the ERP fills with data, by REFNO_TEMPLATE."
      actions={!pages.error && <NewButton title="New template" label="REFNO_TEMPLATE" linkTo={links.template} />}
    >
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

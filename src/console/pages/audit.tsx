import type { AuditEntry } from '../client/types.js';
import { usePages } from '../client/use-pages.js';
import { words } from '../format.js';
import { Empty } from '../parts/feedback.js';
import { Card, Page } from '../parts/page.js';
import { PagedTable } from '../parts/table.js';
import { time } from '../parts/values.js';

/** Longer values, such as a template's body, are folded away. */
const LONGEST_SHOWN = 120;

/** Each value as text, by its path, such as `mail.to`. */
function flatten(value: unknown, path = ''): [string, string][] {
  if (value === null || value === undefined) return [];
  if (typeof value !== 'object') return [[path, String(value)]];
  if (Array.isArray(value)) return [[path, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([name, inner]) => flatten(inner, path ? `${path}.${name}` : name));
}

function Changes({ entry }: { entry: AuditEntry }) {
  const [before, after] = [new Map(flatten(entry.before)), new Map(flatten(entry.after))];
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
    (path) => before.get(path) !== after.get(path),
  );
  return (
    <ul class="changes">
      {changed.map((path) => {
        const [old = '', now = ''] = [before.get(path), after.get(path)];
        const change = (
          <>
            {old && <del>{old}</del>}
            {old && ' → '}
            {now ? <ins>{now}</ins> : 'none'}
          </>
        );
        return (
          <li key={path}>
            {old.length + now.length > LONGEST_SHOWN ? (
              <details>
                <summary>{path || 'Details'}</summary>
                {change}
              </details>
            ) : (
              <>
                <span class="muted">{path && `${path}: `}</span>
                {change}
              </>
            )}
          </li>
        );
      })}
    </ul>
  );
}

export const Audit = () => (
  <Page title="Audit" lead="Who changed what, and when. An action on one message is in that message's history.">
    <Card title="Newest first">
      <PagedTable
        label="Audit trail"
        pages={usePages<AuditEntry>('v1/audit')}
        empty={<Empty title="Nothing has been changed yet" />}
        columns={{
          When: ({ at }) => time(at),
          By: ({ actor }) => actor,
          What: ({ action, target }) => (
            <>
              {words(action.replaceAll('.', ' '))}
              <small>{target}</small>
            </>
          ),
          Changes: (entry) => <Changes entry={entry} />,
        }}
      />
    </Card>
  </Page>
);

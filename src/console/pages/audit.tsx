import type { Query } from '../client/api.js';
import type { AuditEntry } from '../client/types.js';
import { usePages } from '../client/use-pages.js';
import { go } from '../client/visits.js';
import { words } from '../format.js';
import { Empty } from '../parts/feedback.js';
import { Input, Submit } from '../parts/fields.js';
import { Form } from '../parts/form.js';
import { Card, Page } from '../parts/page.js';
import { PagedTable } from '../parts/table.js';
import { time } from '../parts/values.js';
import { links } from '../route.js';

const LABELS = { actor: 'Name of the key', target: 'Name, number or address changed' };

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

/** The trail is searched for exact values. It has addresses in lower case, but logins as they were typed. */
function NoEntry({ actor, target }: Query) {
  const lower = target?.toLowerCase();
  return (
    <Empty title={actor || target ? 'No entry matches' : 'No change is on record'}>
      {target?.includes('@') && lower !== target && (
        <>
          Addresses are kept in lower case. <a href={links.audit({ actor, target: lower })}>Search for {lower}</a>.
        </>
      )}
    </Empty>
  );
}

export const Audit = ({ query: { actor, target } }: { query: Query }) => (
  <Page title="Audit" lead="Who changed what, and when. An action on one message is in that message's history.">
    <Form class="card" onSubmit={(filter) => go(links.audit(filter))}>
      <div class="fields wide">
        <Input name="actor" label={LABELS.actor} defaultValue={actor} />
        <Input name="target" label={LABELS.target} defaultValue={target} />
        <div class="buttons">
          <Submit>Search</Submit>
          {(actor || target) && <a href={links.audit({})}>Clear</a>}
        </div>
      </div>
    </Form>
    <Card title="Newest first">
      <PagedTable
        label="Audit trail"
        pages={usePages<AuditEntry>('v1/audit', { actor: actor?.trim(), target: target?.trim() })}
        labels={LABELS}
        empty={<NoEntry actor={actor} target={target} />}
        columns={{
          When: ({ at }) => time(at),
          By: ({ actor }) => actor,
          What: ({ action, target }) => (
            <>
              {words(action.replace('.', ': '))}
              {target && (
                <small class="clipped">
                  <a href={links.audit({ target })}>{target}</a>
                </small>
              )}
            </>
          ),
          Changes: (entry) => <Changes entry={entry} />,
        }}
      />
    </Card>
  </Page>
);

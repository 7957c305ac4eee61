import { get, path, put, type Query, remove, withQuery } from '../client/api.js';
import { useRights } from '../client/rights.js';
import type { Page as PageOf, Suppression } from '../client/types.js';
import { usePages } from '../client/use-pages.js';
import { go } from '../client/visits.js';
import { Dialog, DialogButton } from '../parts/dialog.js';
import { Empty, Notice } from '../parts/feedback.js';
import { Input, Submit } from '../parts/fields.js';
import { Form, type Values } from '../parts/form.js';
import { Card, Page } from '../parts/page.js';
import { PagedTable } from '../parts/table.js';
import { reply, time } from '../parts/values.js';
import { links } from '../route.js';

const LABELS = { address: 'Address', list: 'List' };

const CAUSES: Record<Suppression['cause'], string> = {
  manual: 'Added by hand',
  unsubscribed: 'Unsubscribed',
  unknown_address: 'The address does not exist',
};

function whatItStops({ list, cause }: Pick<Suppression, 'list' | 'cause'>): string {
  if (list) return `the list ${list}`;
  return cause === 'manual' ? 'all mail, invoices too' : 'all lists, but no other mail';
}

/** A new entry would take the place of this one, and could later be removed with no warning. */
async function refuseIfUnsubscribed(address: string, list: string): Promise<void> {
  const { items } = await get<PageOf<Suppression>>(withQuery('v1/suppressions', { address, list }));
  if (items.some(({ cause }) => cause === 'unsubscribed'))
    throw new Error('list: this person has already unsubscribed from this list, so its mail is stopped');
}

function AddButton({ onChanged }: { onChanged(): void }) {
  async function add({ address = '', list = '', detail }: Values): Promise<string> {
    const body = { list: list.trim() || undefined, detail: detail?.trim() || undefined };
    if (body.list) await refuseIfUnsubscribed(address.trim(), body.list);
    await put(path`v1/suppressions/${address.trim()}`, { body }).finally(onChanged);
    return `Stopped for ${address.trim()}: ${whatItStops({ list: list.trim(), cause: 'manual' })}.`;
  }
  return (
    <DialogButton label="Suppress an address" primary>
      <Dialog title="Suppress an address" confirm="Suppress" onConfirm={add}>
        <Input name="address" label={LABELS.address} pattern=".+@.+" title="Enter an e-mail address." required />
        <Input name="list" label={LABELS.list} />
        <Notice tone="warn">If you name no list, this address gets no mail at all, not even invoices.</Notice>
        <Input name="detail" label="Reason" hint="For whoever reads this entry later." />
      </Dialog>
    </DialogButton>
  );
}

function RemoveButton({ entry, address, onChanged }: { entry: Suppression; address: string; onChanged(): void }) {
  const { list, cause } = entry;
  async function carryOut(): Promise<string> {
    await remove(withQuery(path`v1/suppressions/${address}`, { list: list ?? undefined })).finally(onChanged);
    return `Removed the entry for ${address}.`;
  }
  return (
    <DialogButton label="Remove">
      <Dialog title="Remove this suppression?" confirm="Remove" onConfirm={carryOut}>
        <p>
          For {address}, this entry stops {whatItStops(entry)}.{' '}
          {list ? 'Its other entries stay.' : 'All its entries that name no list are removed. Those for one list stay.'}
        </p>
        {cause === 'unsubscribed' && (
          <Notice tone="warn">This person unsubscribed. Remove it only if they asked you to.</Notice>
        )}
      </Dialog>
    </DialogButton>
  );
}

export function Suppressions({ query: { address, list } }: { query: Query }) {
  const pages = usePages<Suppression>('v1/suppressions', { address, list });
  const { managesService } = useRights();
  return (
    <Page
      title="Suppressions"
      lead="Addresses that mail is not sent to. A message shows such a recipient as refused, with the reason."
      actions={managesService && <AddButton onChanged={pages.reload} />}
    >
      <Form class="card" onSubmit={(filter) => go(links.suppressions(filter))}>
        <div class="fields wide">
          <Input name="address" label="Whole address" defaultValue={address} />
          <Input name="list" label="Only this list" defaultValue={list} />
          <div class="buttons">
            <Submit>Search</Submit>
            {(address || list) && <a href={links.suppressions({})}>Clear</a>}
          </div>
        </div>
      </Form>
      <Card title="Entries">
        {list && (
          <Notice tone="info">
            Entries for all mail or all lists stop this list too, and are not shown here.{' '}
            <a href={links.suppressions({ address })}>Show them too</a>.
          </Notice>
        )}
        <PagedTable
          label="Suppressions"
          pages={pages}
          labels={LABELS}
          empty={<Empty title={address || list ? 'No entry matches' : 'No address is suppressed'} />}
          columns={{
            Address: (entry) =>
              entry.address ?? <span class="muted">Erased. Type the address above to find its entries.</span>,
            Stops: whatItStops,
            Why: ({ cause, detail }) => (
              <>
                {CAUSES[cause]}
                <small>{reply(detail)}</small>
              </>
            ),
            Since: ({ createdAt }) => time(createdAt),
            Actions:
              managesService &&
              ((entry) => {
                // An erased entry is kept as a hash, which the address that was searched for still matches.
                const known = entry.address ?? address?.trim();
                return known && <RemoveButton entry={entry} address={known} onChanged={pages.reload} />;
              }),
          }}
        />
      </Card>
    </Page>
  );
}

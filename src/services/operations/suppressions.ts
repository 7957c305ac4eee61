// Suppressions as an operator manages them.

import { Problem } from '../../errors.js';
import { deleteSuppressions, insertSuppressions, readSuppressions } from '../../store/suppressions.js';
import type { SuppressionRow } from '../../store/tables.js';
import { quote } from '../../text.js';
import { audit, type Deed } from '../audit.js';
import type { Needs } from '../core.js';
import { addressHashOf, scopeOf, showSuppression, suppression } from '../ledger/suppressions.js';

/** Takes the place of an entry for the same address and list. */
export function putSuppression(
  { store }: Needs<'store'>,
  address: string,
  about: Pick<SuppressionRow, 'list' | 'detail'>,
  deed: Deed,
): Promise<SuppressionRow> {
  const row = suppression('manual', address, about, deed.now);
  return store.change(async (batch) => {
    const earlier = (await readSuppressions(batch, [row.addressHash])).filter(({ scope }) => scope === row.scope);
    deleteSuppressions(
      batch,
      earlier.map(({ id }) => id),
    );
    insertSuppressions(batch, [row]);
    audit(batch, deed, {
      action: 'suppression.save',
      target: address.toLowerCase(),
      before: earlier[0] && showSuppression(earlier[0]),
      after: showSuppression(row),
    });
    return row;
  });
}

/** Without a list, what a person chose for a single list stays. */
export function removeSuppression(
  { store }: Needs<'store'>,
  address: string,
  list: string | null,
  deed: Deed,
): Promise<void> {
  return store.change(async (batch) => {
    const all = await readSuppressions(batch, [addressHashOf(address)]);
    const removed = all.filter((row) => (list ? row.scope === scopeOf(list) : row.list === null));
    if (!removed.length) {
      const lists = all.flatMap((row) => (row.list ? quote(row.list) : []));
      const hint = lists.length ? `. It has one for ${lists.join(', ')}; name that in the parameter list` : '';
      throw new Problem(
        404,
        `This address has no suppression for ${list ? `the list ${quote(list)}` : 'all mail or all lists'}${hint}`,
      );
    }
    for (const row of removed)
      audit(batch, deed, {
        action: 'suppression.delete',
        target: row.address ?? undefined,
        before: showSuppression(row),
      });
    deleteSuppressions(
      batch,
      removed.map(({ id }) => id),
    );
  });
}

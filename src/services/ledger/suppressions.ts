// Addresses that mail must not go to. They are looked up by a hash, so an entry still works after an erasure.

import type { MessageRecord } from '../../domain/message.js';
import { SUPPRESSED } from '../../domain/recipients.js';
import { insertAudit } from '../../store/audit.js';
import type { Batch } from '../../store/batch.js';
import type { Session } from '../../store/store.js';
import { hasSuppressions, insertSuppressions, readSuppressions } from '../../store/suppressions.js';
import type { AuditRow, SuppressionRow } from '../../store/tables.js';
import { quote, sha256, shorten } from '../../text.js';
import { iso } from '../../time.js';
import { auditRow } from '../audit.js';

const ALL_MAIL = '';
const ALL_LISTS = '*';

export const addressHashOf = (address: string): string => sha256(address.toLowerCase());

/** A hash, so that the database's collation has no say in which lists are the same. */
export const scopeOf = (list: string): string => sha256(list.toLowerCase()).slice(0, 16);

/** Only a person can stop mail that has no list, such as an invoice. */
export function suppression(
  cause: SuppressionRow['cause'],
  address: string,
  { list = null, detail = null }: Partial<Pick<SuppressionRow, 'list' | 'detail'>>,
  now: number,
): SuppressionRow {
  const scope = list ? scopeOf(list) : cause === 'manual' ? ALL_MAIL : ALL_LISTS;
  return {
    scope,
    addressHash: addressHashOf(address),
    address: address.toLowerCase(),
    list,
    cause,
    detail,
    createdAt: now,
  };
}

export const showSuppression = ({ address, list, cause, detail, createdAt }: SuppressionRow) => ({
  address,
  list,
  cause,
  detail,
  createdAt: iso(createdAt),
});

const keyOf = ({ addressHash, scope }: SuppressionRow): string => addressHash + scope;

/** Adds those that are not there yet, and returns them. */
export async function suppress(batch: Batch, rows: SuppressionRow[]): Promise<SuppressionRow[]> {
  const stored = await readSuppressions(
    batch,
    rows.map(({ addressHash }) => addressHash),
  );
  const known = new Set(stored.map(keyOf));
  const added = rows.filter((row) => !known.has(keyOf(row)) && known.add(keyOf(row)));
  insertSuppressions(batch, added);
  const entryFor = (row: SuppressionRow): AuditRow =>
    auditRow(
      { actor: row.cause === 'unsubscribed' ? 'recipient' : 'outbox', now: row.createdAt },
      { action: 'suppression.save', target: row.address ?? undefined, after: showSuppression(row) },
    );
  insertAudit(batch, added.map(entryFor));
  return added;
}

/** Whether any of these messages could have a suppressed recipient. On most systems none has, which saves a read. */
export const mayBeSuppressed = async (session: Session, records: MessageRecord[]): Promise<boolean> =>
  records.some(({ list }) => list) || hasSuppressions(session, ALL_MAIL);

function reasonFor({ cause, list, detail, createdAt }: SuppressionRow): string {
  const reasons = {
    manual: `the address was blocked by hand for ${list ? `the list ${quote(list)}` : 'all mail'}`,
    unsubscribed: `the recipient left the list ${quote(list ?? '')}`,
    unknown_address: 'earlier mail showed that the address does not exist',
  };
  // An operator's note stays out: the sender may be of another company.
  const words = detail && cause !== 'manual' ? ` (${shorten(detail, 200)})` : '';
  return `${SUPPRESSED} ${reasons[cause]} on ${iso(createdAt).slice(0, 10)}${words}`;
}

/** Returns a function that says why mail of a list, or of none, must not go to one of these addresses. */
export async function readStops(
  session: Session,
  addresses: string[],
): Promise<(address: string, list: string | null) => string | undefined> {
  const stored = await readSuppressions(session, addresses.map(addressHashOf));
  const byKey = new Map(stored.map((row) => [keyOf(row), row]));
  return (address, list) => {
    if (!byKey.size) return undefined;
    const scopes = list ? [ALL_MAIL, scopeOf(list), ALL_LISTS] : [ALL_MAIL];
    const [row] = scopes.flatMap((scope) => byKey.get(addressHashOf(address) + scope) ?? []);
    return row && reasonFor(row);
  };
}

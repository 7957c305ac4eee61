// A new message with the content and references of an earlier one.

import { isOnItsWay, type MessageRecord, type State, unchanged } from '../../domain/message.js';
import { markResent } from '../../domain/transitions.js';
import { Problem } from '../../errors.js';
import type { Batch } from '../../store/batch.js';
import { readRecords } from '../../store/records.js';
import type { Found } from '../../store/search.js';
import type { SendRow } from '../../store/send-rows.js';
import type { Needs } from '../core.js';
import { finish } from '../delivery/compose.js';
import { type AddressCorrection, type Draft, wakeFor } from '../erp-table/insert.js';
import { adopt, type Circumstances } from '../erp-table/reconcile.js';
import { readContent } from '../erp-table/rows.js';
import { circumstancesOf, readCurrent } from '../erp-table/sync.js';
import { saveChanges } from '../erp-table/write-back.js';
import { type Receipt, stage } from '../intake/commit.js';
import { findAccount } from '../intake/draft.js';
import { IdempotencyClaims } from '../intake/idempotency.js';
import { checkLimits } from '../intake/limits.js';
import { type Content, storedFile } from '../ledger/content.js';
import { allowAccount, allowSendAs, type Caller, type Reach } from '../permissions.js';
import { refuseIfGone } from '../queries/downloads.js';
import { findMessage, STATUSES } from '../queries/views.js';
import { checkRecipients, describeCorrection, type Readdressing, readCorrection } from './correction.js';

export interface ResendRequest extends Readdressing {
  idempotencyKey?: string;
}

function refuseUnlessResendable(found: Found): void {
  const { row, record, state } = found;
  const message = `Message ${row.ID_SEND}`;
  refuseIfGone(found);
  if (isOnItsWay(state))
    throw new Problem(
      409,
      `${message} is ${STATUSES[state]}, so a resend could give two copies. Wait for it, or cancel it first`,
    );
  if (record?.unconfirmed) throw new Problem(409, `${message} may be a new row under an old id. Requeue or cancel it`);
}

type Copy = Pick<Draft, 'alternative' | 'headers' | 'files'> & {
  subject: string;
  body: string;
  format: MessageRecord['format'];
};

/** A row that was sent from a template is copied as it was rendered then. */
async function copyOf(
  core: Needs<'config' | 'store'>,
  record: MessageRecord,
  row: SendRow,
  content: Content,
): Promise<Copy> {
  if (content.kind === 'raw')
    return { subject: row.SUBJECT, body: row.MAIL_CONTENT, format: 'raw', files: [storedFile(content.message)] };
  const { subject, html, text, headers, attachments } = await finish(core, core.store.reader, record, row, content);
  const bodies = html
    ? ({ body: html, format: 'html', alternative: text } as const)
    : ({ body: text ?? '', format: 'text' } as const);
  return { ...bodies, subject, headers, files: attachments.map(storedFile) };
}

async function draftResend(
  core: Needs<'config' | 'store'>,
  found: Found,
  correction: AddressCorrection,
  caller: Caller,
  now: number,
): Promise<Draft> {
  const { config, store } = core;
  const record = found.record ?? adopt(found.row, await circumstancesOf(core, now)).record;
  const { row, content } = await readContent(store.reader, found.record, found.row);
  const account = findAccount(config, row.KONTO_MAIL ?? undefined);
  allowAccount(caller, account.code);
  if (row.SEND_AS_USER) allowSendAs(caller);
  checkRecipients(config, { ...row, ...correction }, record.list);

  const { subject, body, format, ...parts } = await copyOf(core, record, row, content);
  const { priority, origin, exempt, list } = record;
  const draft: Draft = {
    ...parts,
    row: {
      ...row,
      ...correction,
      SUBJECT: subject,
      MAIL_CONTENT: body,
      KONTO_MAIL: account.code,
      SEND_AS_USER: row.SEND_AS_USER ? 1 : 0,
      REFNO: BigInt(row.REFNO),
      REFNO_GROUP: BigInt(row.REFNO_GROUP),
      REFNO_TEMPLATE: BigInt(row.REFNO_TEMPLATE),
      DDOWOD: row.DDOWOD?.slice(0, 10) ?? null,
    },
    // The key that sent the original sees the resend too, in its status and its events.
    values: {
      account: account.code,
      priority,
      sendAt: null,
      expiresAt: null,
      format,
      origin,
      exempt,
      list,
      resendOf: row.ID_SEND,
    },
    textSize: Buffer.byteLength(body),
  };
  checkLimits(draft, account);
  return draft;
}

/** Reads the original again, since it may have been requeued meanwhile. */
async function markOriginal(
  batch: Batch,
  found: Found,
  cause: { actor: string; detail: string | null },
  circumstances: Circumstances,
): Promise<void> {
  const id = found.row.ID_SEND;
  if (found.archived) {
    const record = found.record && (await readRecords(batch, [id])).get(id);
    if (record) await saveChanges(batch, [markResent(unchanged(record), circumstances.now, cause)]);
    return;
  }
  const [current] = await readCurrent(batch, [id], circumstances);
  if (!current) throw new Problem(503, `Message ${id} is locked by another transaction`);
  const { record } = current.change;
  refuseUnlessResendable({ ...found, record, state: record.state });
  await saveChanges(batch, [markResent(current.change, circumstances.now, cause)]);
}

export async function resendMessage(
  core: Needs<'config' | 'store' | 'wake'>,
  id: number,
  reach: Reach,
  { idempotencyKey, ...given }: ResendRequest,
  now: number,
): Promise<{ id: number; state: State; repeated: boolean }> {
  const { store } = core;
  const { caller } = reach;
  const found = await findMessage(core, id, reach, 'whole');
  refuseUnlessResendable(found);
  const correction = await readCorrection(core, given);
  const draft = await draftResend(core, found, correction, caller, now);
  const claim = idempotencyKey
    ? new IdempotencyClaims(caller).of(idempotencyKey, { ...given, resendOf: id })
    : undefined;
  const circumstances = await circumstancesOf(core, now);

  const { added, answers } = await store.change(async (batch) => {
    const staged = await stage(core, batch, [{ items: [{ draft }], claim, partial: false }], now);
    const cause = { actor: caller.name, detail: describeCorrection(correction) || null };
    if (staged.added.length) await markOriginal(batch, found, cause, circumstances);
    return staged;
  });
  wakeFor(core, added, now);
  const [answer] = answers();
  if (answer instanceof Problem) throw answer;
  const { placed, repeated } = answer as Receipt;
  const { id: newId } = placed[0] as { id: number };
  const state = repeated ? (await readRecords(store.internal, [newId])).get(newId)?.state : undefined;
  return { id: newId, state: state ?? 'N', repeated };
}

import type { Account } from '../../config/accounts.js';
import { Problem, reasonOf, StoreUnavailable } from '../../errors.js';
import type { Address } from '../../mail/addresses.js';
import { unsendable } from '../../mail/failures.js';
import { type Mail, signMime, writeMime } from '../../mail/mime.js';
import { type Connection, failed, type Outcome, served } from '../../mail/transport.js';
import type { SendRow } from '../../store/send-rows.js';
import type { MessageRecord } from '../../store/tables.js';
import { isAscii } from '../../text.js';
import type { Core } from '../core.js';
import { addressedTo, type Fate, fatesOf, wasServed, withKnown } from '../messages/fates.js';
import { composeMail, readContent } from './compose.js';

/** A message under this worker's lease. */
export interface Claimed {
  record: MessageRecord;
  row: SendRow;
  isProbe: boolean;
  /** For the rate windows; 0 if the account has none. */
  recipients: number;
}

/** One attempt, waiting to be recorded. It holds no body, so that it costs little while the database is away. */
export interface Attempt extends Omit<Claimed, 'row'> {
  addressed: Fate[];
  /** Absent if the attempt could not begin. */
  outcome?: Outcome;
  /** Whether the outcome says anything about the account. */
  reachedOut: boolean;
  diverted: MessageRecord['diverted'];
}

function write(mail: Mail, account: Account, asciiOnly: boolean): Buffer | Promise<Buffer> {
  const fit = (addresses: Address[]): Address[] =>
    asciiOnly ? addresses.filter(({ address }) => isAscii(address)) : addresses;
  const message = writeMime({ ...mail, to: fit(mail.to), cc: fit(mail.cc), replyTo: fit(mail.replyTo) });
  return account.dkim ? signMime(message, account.dkim) : message;
}

/** Shows what became of the stand-in recipient as the fate of the real ones. */
function onBehalfOf(pending: string[], { accepted: [accepted], refused: [refused], failure }: Outcome): Outcome {
  if (accepted) return served(pending, `Redirected to ${accepted.address}: ${accepted.reply}`);
  return { accepted: [], refused: refused ? pending.map((address) => ({ ...refused, address })) : [], failure };
}

/** Sends one claimed message, and never throws. */
export async function deliver(
  { config, store, log }: Core,
  account: Account,
  connection: Connection,
  { row, record, isProbe, recipients }: Claimed,
): Promise<Attempt> {
  const { redirectTo } = config;
  const diverted = redirectTo ? 'redirected' : account.transport.kind === 'capture' ? 'captured' : null;
  const attempt: Attempt = { record, isProbe, recipients, addressed: [], reachedOut: false, diverted };
  try {
    const content = await readContent(store.own, record, row);
    attempt.addressed = addressedTo(content.row);
    const fates = withKnown(attempt.addressed, fatesOf(record));
    const pending = fates.filter((fate) => fate.status === 'pending').map((fate) => fate.address);
    if (!pending.length) {
      const why = fates.length
        ? `No good address: ${fates.map((fate) => fate.address).join('; ')}`
        : 'The row has no recipient';
      attempt.outcome = fates.some(wasServed) ? served([], '') : failed(unsendable(why));
      return attempt;
    }
    const { mail, fromUser } = await composeMail(store.own, account, record, content);
    const outgoing = redirectTo
      ? { ...mail, to: [redirectTo], cc: [], headers: { 'X-Original-To': pending.join(', ') } }
      : mail;
    const outcome = await connection.send({
      name: record.messageId.slice(1, record.messageId.indexOf('@')),
      from: mail.from.address,
      fromUser,
      to: redirectTo ? [redirectTo.address] : pending,
      write: (asciiOnly) => write(outgoing, account, asciiOnly),
      deadline: (record.leasedAt ?? 0) + config.lease / 2,
    });
    attempt.outcome = redirectTo ? onBehalfOf(pending, outcome) : outcome;
    attempt.reachedOut = true;
  } catch (error) {
    if (error instanceof StoreUnavailable) return attempt;
    if (!(error instanceof Problem))
      log.error({ id: record.id, reason: reasonOf(error) }, 'Could not prepare a message');
    attempt.outcome = failed({ ...unsendable(reasonOf(error)), final: error instanceof Problem });
  }
  return attempt;
}

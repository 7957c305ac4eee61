import type { Account } from '../../config/accounts.js';
import type { Send } from '../../domain/blame.js';
import type { MessageRecord } from '../../domain/message.js';
import { failed, type Outcome, served } from '../../domain/outcome.js';
import { isPending, REDIRECTED, type Recipient, recipientsOf, wasServed, withKnown } from '../../domain/recipients.js';
import type { Attempt } from '../../domain/settle.js';
import { Problem, reasonOf, StoreUnavailable } from '../../errors.js';
import { signMime } from '../../mail/mime.js';
import { ownFailure } from '../../mail/replies.js';
import type { Connection } from '../../mail/transports/transport.js';
import type { Session } from '../../store/store.js';
import { countdownTo, SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { addressedTo, contentFrom } from '../erp-table/rows.js';
import { refuseOverAccountLimit } from '../ledger/content.js';
import type { Claimed } from './claim.js';
import { authorFor, compose } from './compose.js';
import { proofOf } from './proof.js';

/** How long a server may be silent before the content. A message that hangs there keeps a connection from other mail. */
const PATIENCE = 30 * SECOND;

export interface Report extends Attempt, Send {
  recipients: number;
  /** Whether the outcome says anything about the account. */
  reachedOut: boolean;
}

/** Names a message's file in the capture folder. */
export const copyName = ({ messageId }: MessageRecord): string => messageId.slice(1, messageId.indexOf('@'));

/** Shows what became of the stand-in recipient as the result for the real ones. */
function onBehalfOf(pending: string[], { accepted: [accepted], refused: [refused], failure }: Outcome): Outcome {
  if (accepted) return served(pending, `${REDIRECTED} ${accepted.address}: ${accepted.reply}`);
  return { accepted: [], refused: refused ? pending.map((address) => ({ ...refused, address })) : [], failure };
}

function withoutSuppressed(
  known: Recipient[],
  { whySuppressed }: Claimed,
): { pending: string[]; suppressed: Outcome['refused'] } {
  const pending: string[] = [];
  const suppressed: Outcome['refused'] = [];
  for (const { address } of known.filter(isPending)) {
    const reason = whySuppressed?.(address);
    if (reason) suppressed.push({ address, ...ownFailure('final', reason) });
    else pending.push(address);
  }
  return { pending, suppressed };
}

/** Sends one claimed message, and never throws. */
export async function deliver(
  core: Needs<'config' | 'log' | 'linkKey'>,
  session: Session,
  account: Account,
  connection: Connection,
  claimed: Claimed,
): Promise<Report> {
  const { config, log } = core;
  const { record, isProbe, afterFailure, recipients } = claimed;
  const { redirectTo } = config;
  const diverted = redirectTo ? 'redirected' : account.transport.kind === 'capture' ? 'captured' : null;
  const report: Report = { record, isProbe, afterFailure, recipients, addressed: [], reachedOut: false, diverted };
  const timeLeft = countdownTo((record.leasedAt ?? 0) + config.lease / 2);
  try {
    const { row, content } = contentFrom(record, claimed.row, claimed.parts);
    report.addressed = addressedTo(row);
    const known = withKnown(report.addressed, recipientsOf(record));
    const { pending, suppressed } = withoutSuppressed(known, claimed);
    if (!pending.length && suppressed.length) return { ...report, outcome: { accepted: [], refused: suppressed } };
    if (!pending.length) {
      const why = known.length
        ? `No good address: ${known.map(({ address }) => address).join('; ')}`
        : 'The row has no recipient';
      report.outcome = known.some(wasServed) ? served([], '') : failed(ownFailure('final', why));
      return report;
    }
    const author = await authorFor(session, account, row);
    const { from, fromUser, write } = await compose(core, session, author, record, row, content);
    const redirect = redirectTo && { to: redirectTo, original: pending };
    const noLogin = claimed.logsInFirst ? await connection.verify(timeLeft) : undefined;
    const outcome = noLogin
      ? failed(noLogin)
      : await connection.send({
          name: copyName(record),
          from,
          fromUser,
          to: redirectTo ? [redirectTo.address] : pending,
          write(asciiOnly) {
            const message = write({ asciiOnly, redirect });
            // A row that was written directly has not been measured yet.
            refuseOverAccountLimit(account, message.length);
            report.proof = proofOf(message, author, { asciiOnly, redirect });
            return account.dkim ? signMime(message, account.dkim) : message;
          },
          timeLeft,
          // A retry gets longer, so that a server which is only slow is not cut off every time.
          patience: record.doubt ? 2 * Math.max(PATIENCE, config.retry.base) : PATIENCE,
        });
    report.outcome = redirectTo ? onBehalfOf(pending, outcome) : outcome;
    report.outcome.refused.push(...suppressed);
    report.reachedOut = true;
  } catch (error) {
    if (error instanceof StoreUnavailable) return report;
    if (!(error instanceof Problem))
      log.error({ id: record.id, reason: reasonOf(error) }, 'Could not prepare a message');
    report.outcome = failed(ownFailure(error instanceof Problem ? 'final' : 'doubtful', reasonOf(error)));
  }
  return report;
}

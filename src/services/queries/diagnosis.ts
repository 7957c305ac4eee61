import { carrierOf } from '../../domain/fallback.js';
import { isOnItsWay } from '../../domain/message.js';
import { readAccountStates } from '../../store/accounts.js';
import type { Group } from '../../store/status-counts.js';

import type { Needs } from '../core.js';
import { countSenders, readSendingLock } from '../presence.js';

/** Worst first. The texts go to desktops, so they hold nothing from a message. */
const DIAGNOSES = {
  no_sender: [
    'Nothing is sending: no worker is running, or sending is locked.',
    'Open /health, which says which. Start a worker, or follow its remedy.',
  ],
  account_paused: [
    'The mail account is paused. The message waits and loses no retries.',
    'Read the reason under accounts, fix it, then resume the account or wait for its next probe.',
  ],
  dead: [
    'The message could not be sent and will not be tried again.',
    'Read the last error, fix the cause, then requeue it. Acknowledge it if it should stay unsent.',
  ],
  held: [
    'The message is held: it was waiting at take-over, its ACH is not 0, 1 or X, or it may be a new row under an old id.',
    'Requeue it if it should still go out; otherwise cancel it.',
  ],
  bounced: [
    'The message was sent, but came back from a recipient.',
    'Check the address in the ERP, then requeue the message with the right one.',
  ],
  partly_refused: [
    'The message was sent, but not to every recipient.',
    'See who was refused and why, then requeue it with the right address. Nobody gets a second copy.',
  ],
  retrying: [
    'An attempt failed, and the message will be tried again.',
    'Wait for the next attempt. If the same error keeps coming, take it to whoever runs the mail server.',
  ],
  waiting: [
    'The message is waiting its turn.',
    'Nothing: it goes when a connection is free and the rate limit allows.',
  ],
  sending: ['The message is being handed to the mail server now.', 'Nothing: look again in a moment.'],
  scheduled: ['The message is scheduled for later.', 'Nothing: it goes at its time. Cancel it if it should not.'],
  redirected: [
    'The message went to the redirectTo address, not to its recipients.',
    'If this is not a test system, remove redirectTo from the configuration, then requeue the message.',
  ],
  captured: [
    'The message was written to an .eml file in the data folder, not sent.',
    'To send real mail, configure an account, for example with OUTBOX_SMTP_URL and OUTBOX_FROM, then requeue the message.',
  ],
  sent: [
    'The mail server accepted the message.',
    'If it did not arrive, check the address and ask the recipient to look in their spam filter.',
  ],
  cancelled: [
    'The message was cancelled before it left.',
    'Nothing, unless that was a mistake: the history says who cancelled it.',
  ],
  not_found: [
    'No such message was ever written.',
    'Look at the ERP event or job that should have created it, and check the reference.',
  ],
} as const;

export type DiagnosisCode = keyof typeof DIAGNOSES;
export const DIAGNOSIS_CODES = Object.keys(DIAGNOSES) as DiagnosisCode[];

export interface Diagnosis {
  code: DiagnosisCode;
  summary: string;
  nextStep: string;
}

/** What the service as a whole means for a message that has not left. */
export interface Situation {
  hasSender: boolean;
  isStopped(account: string | null): boolean;
}

export type Facts = Omit<Group, 'total' | 'lastSentAt' | 'replaced'> & Partial<Pick<Group, 'total' | 'replaced'>>;

function codeOf({ state, account, partial, bounced, diverted, scheduled }: Facts, situation: Situation): DiagnosisCode {
  if (state === 'Y') return bounced ? 'bounced' : (diverted ?? (partial ? 'partly_refused' : 'sent'));
  if (state === 'D') return 'dead';
  if (state === 'H') return 'held';
  if (state === 'X') return 'cancelled';
  if (!situation.hasSender) return 'no_sender';
  if (state === 'R') return 'sending';
  if (scheduled) return 'scheduled';
  if (situation.isStopped(account)) return 'account_paused';
  return state === 'F' ? 'retrying' : 'waiting';
}

/** What is counted under each code, in the summary of several messages. */
const COUNTED: Record<Exclude<DiagnosisCode, 'not_found'> | 'replaced', string> = {
  no_sender: 'waiting while nothing is sending',
  account_paused: 'waiting for a paused account',
  dead: 'could not be sent',
  held: 'held',
  bounced: 'came back',
  partly_refused: 'sent to only some recipients',
  retrying: 'to be tried again',
  waiting: 'waiting',
  sending: 'being sent',
  scheduled: 'scheduled for later',
  redirected: 'sent to the redirectTo address',
  captured: 'written to files and not sent',
  sent: 'sent',
  cancelled: 'cancelled',
  replaced: 'replaced by later mail',
};

function inCounts(messages: Facts[], situation: Situation): string {
  const sum = (some: Facts[]): number => some.reduce((count, { total = 1 }) => count + total, 0);
  const counts = Object.entries(COUNTED).flatMap(([code, words]) => {
    const count = sum(
      messages.filter((message) => (message.replaced ? 'replaced' : codeOf(message, situation)) === code),
    );
    return count ? `${count} ${words}` : [];
  });
  return `${sum(messages)} messages: ${counts.join(', ')}.`;
}

const PARTLY_CANCELLED = 'The message was cancelled after some recipients had got it. The list of recipients says who.';

/** The worst of several, leaving those that someone has dealt with aside if there are others. */
export function diagnose(messages: Facts[], situation: Situation): Diagnosis {
  const open = messages.filter(({ acknowledged, replaced }) => !acknowledged && !replaced);
  const codes = (open.length ? open : messages).map((message) => codeOf(message, situation));
  const code = DIAGNOSIS_CODES.find((candidate) => codes.includes(candidate)) ?? 'not_found';
  const [summary, nextStep] = DIAGNOSES[code];
  const [first, second] = messages;
  if (second || (first?.total ?? 1) > 1) return { code, summary: inCounts(messages, situation), nextStep };
  return { code, summary: first?.state === 'X' && first.partial ? PARTLY_CANCELLED : summary, nextStep };
}

export type SituationFor = (messages: Facts[]) => Promise<Situation>;

/** Reads the situation at most once, and only if some message has not left. */
export function situationReader({ config, store }: Needs<'config' | 'store'>, now: number): SituationFor {
  let situation: Promise<Situation> | undefined;
  const read = async (): Promise<Situation> => {
    const accountStates = await readAccountStates(store.internal);
    return {
      hasSender: (await countSenders(store.internal, now)) > 0 && !(await readSendingLock(store)),
      isStopped(account) {
        const accounts = { settings: config.accounts, states: accountStates };
        const carrier = carrierOf(account ?? config.defaultAccount.code, accounts);
        return !carrier || Boolean(accountStates.get(carrier)?.slowdown);
      },
    };
  };
  return async (messages) => {
    if (!messages.some(({ state }) => isOnItsWay(state))) return { hasSender: true, isStopped: () => false };
    situation ??= read();
    return situation;
  };
}

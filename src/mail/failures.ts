import { oneLine, shorten } from '../text.js';
import type { Failure, Verdict } from './transport.js';

/** Where a send stood when it failed. `content` begins with the first byte of the message. */
export type Stage = 'connect' | 'sender' | 'recipient' | 'data' | 'content' | 'mailgun';

export interface Refusal {
  stage: Stage;
  /** The SMTP or HTTP status; absent if the other side never answered. */
  code?: number;
  text: string;
  fromUser?: boolean;
}

const ACCOUNT: Verdict = { scope: 'account', final: false, suspect: false };
const UNKNOWN: Verdict = { scope: 'unknown', final: false, suspect: true };
const MESSAGE_FINAL: Verdict = { scope: 'message', final: true, suspect: false };
const MESSAGE_LATER: Verdict = { scope: 'message', final: false, suspect: true };
const RECIPIENT_FINAL: Verdict = { scope: 'recipient', final: true, suspect: false };
const RECIPIENT_LATER: Verdict = { scope: 'recipient', final: false, suspect: false };

const RELAY_DENIED =
  /\brelay(ing)?\b.{0,30}(denied|not (permitted|allowed)|prohibited)|(unable|not (permitted|allowed)|do not) (to )?relay|no relaying|authentication (is )?required|not authenticated|client host (\S+ )?(rejected|blocked)/i;
const SENDER_DENIED =
  /sender (address )?(is )?(rejected|denied|not allowed|refused)|send ?as ?denied|send as this sender/i;

/** The subject and detail of the enhanced status code (RFC 3463): "1.1" for 5.1.1. */
const enhancedCode = (text: string): string => /^\d{3}[ -]#?[245]\.(\d{1,3}\.\d{1,3})\b/.exec(text)?.[1] ?? '';

/** RFC 5321 section 4.5.3.1.10: the rest may go in another transaction. Older servers say 552. */
export function meansTooManyRecipients(code: number | undefined, text: string): boolean {
  const enhanced = enhancedCode(text);
  return enhanced === '5.3' || /too many recipients/i.test(text) || (code === 452 && !enhanced);
}

function judgeRecipient(code: number, text: string): Verdict {
  const enhanced = enhancedCode(text);
  if (RELAY_DENIED.test(text) && !/^[12]\./.test(enhanced)) return ACCOUNT;
  if (enhanced === '2.2') return RECIPIENT_LATER; // A full mailbox gets emptied.
  if (code >= 500 && !meansTooManyRecipients(code, text)) return RECIPIENT_FINAL;
  // By RFC 5321, 450 is about the mailbox, while 451 and 452 are the server's own trouble.
  const blamesAddress = code === 450 ? !/^[34]\./.test(enhanced) : /^[127]\./.test(enhanced);
  return { ...RECIPIENT_LATER, suspect: !blamesAddress };
}

function judgeSmtp(stage: Stage, code: number, text: string, fromUser: boolean): Verdict {
  const enhanced = enhancedCode(text);
  const temporary = code < 500;
  if (code === 421 || code === 530 || code === 432) return ACCOUNT;
  // Gmail's and Microsoft 365's sending quotas look final, and end with the day.
  if (!temporary && enhanced === '4.5') return ACCOUNT;
  if (stage === 'sender' && code === 552) return MESSAGE_FINAL;
  if (stage === 'sender' || enhanced === '2.252' || enhanced === '7.60' || SENDER_DENIED.test(text)) {
    return !fromUser ? ACCOUNT : temporary ? MESSAGE_LATER : MESSAGE_FINAL;
  }
  if (stage === 'recipient') return judgeRecipient(code, text);
  if (code === 554 && (enhanced === '2.0' || enhanced === '2.2')) return ACCOUNT;
  return temporary ? MESSAGE_LATER : MESSAGE_FINAL;
}

function judgeMailgun(code: number, text: string): Verdict {
  if (code >= 500 || code === 408) return UNKNOWN;
  if (code === 413) return MESSAGE_FINAL;
  // What is left includes a 200 with no id, which a wrong path gives.
  const aboutMessage = code === 400 && !/\b(domain|sandbox|plan|free accounts?)\b/i.test(text.replace(/\S*@\S*/g, ''));
  return aboutMessage ? MESSAGE_FINAL : ACCOUNT;
}

function judge({ stage, code, text, fromUser = false }: Refusal): Verdict {
  if (stage === 'connect') return ACCOUNT;
  if (stage === 'mailgun') return code ? judgeMailgun(code, text) : UNKNOWN;
  // RFC 1047: with no reply to the data, the server may have it.
  if (!code || code < 400) return stage === 'content' ? UNKNOWN : ACCOUNT;
  return judgeSmtp(stage, code, text, fromUser);
}

const tidy = (text: string): string => shorten(oneLine(text).replaceAll('\0', ''), 500);

/** Decides the scope of a failure. The table in docs/guarantees.md follows this function. */
export function classify(refusal: Refusal): Failure {
  const text = tidy(refusal.text);
  return { ...judge({ ...refusal, text }), reply: text };
}

export const unsendable = (reason: string): Failure => ({ ...MESSAGE_FINAL, reply: tidy(reason) });

export const unreachable = (address: string, reason: string): Failure & { address: string } => ({
  ...RECIPIENT_FINAL,
  address,
  reply: reason,
});

// What a reply shows by itself. The tables list only what is certain; a reply that they do not know is doubtful, and
// evidence decides it later. So an omission here delays a verdict, while a wrong entry would kill good mail.
import type { Failure, Verdict } from '../domain/outcome.js';
import { oneLine, shorten } from '../text.js';

/** Where a send stood when it failed. `content` begins with the first byte of the message. */
export type Stage = 'connect' | 'sender' | 'recipient' | 'data' | 'content' | 'mailgun';

export interface Refusal {
  stage: Stage;
  /** The SMTP or HTTP status; absent if the other side never answered. */
  code?: number;
  text: string;
  /** The envelope's sender, and whether that is a user's own address. */
  from?: string;
  fromUser?: boolean;
  /** The one recipient that the reply is about, if there is just one. */
  recipient?: string;
  /** MAIL FROM said something about this message that other mail does not share: a large size, or SMTPUTF8. */
  isUnusual?: boolean;
}

const ACCOUNT: Verdict = { blame: 'account' };
const FINAL: Verdict = { blame: 'final' };
const UNKNOWN: Verdict = { blame: 'unknown' };
const DOUBTFUL: Verdict = { blame: 'doubtful' };

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

const SENDING_LIMIT = anyOf(
  /throttl|rate.?limit|too (quickly|fast)|at a rate|submissionquota|shutoffquota/,
  /too (many|much) (messages|e?mails?\b|connections|recipients from)/,
  /\b(daily|hourly|sending|sender|relay|outbound|message|recipient|connections?)( \w+){0,3} (limit|quota|rate)\b/,
  /\bper (second|minute|hour|day)\b/,
);
const NO_SUCH_MAILBOX = anyOf(
  /\b(unknown|invalid|no such|non-?existent) (local[ -]part|user|mailbox|recipient)\b/,
  /\b(user|mailbox|recipient|address)( is| was)? (unknown|not found|does ?n[o']t exist)/,
  /unroute?able address|no mailbox here|not a valid mailbox|bad recipient address syntax/,
);
const NO_SUCH_MAILBOX_CODES = ['1.1', '1.3', '1.6', '1.10'];
/** Servers put off checks of the sender until RCPT, and word them like those of a recipient. */
const ABOUT_THE_SENDER = /sender|mail from|from address|return.path|verification failed for/i;
const ABOUT_THE_CLIENT = /\b(client|helo|ehlo|ip|reverse|ptr|rdns|login|auth\w*|relaying)\b/i;
/** Whatever code or words come with these, all other mail may get the same reply. */
const ABOUT_ALL_MAIL = anyOf(
  /relay\w* (access |is )?(denied|not )|to relay|authenticat|password|suspended|licen[cs]/,
  /\b(daily|hourly|spool|system storage|this account)\b/,
);
const ABOUT_THE_SERVER = /\b(server|service|system|internal)\b/i;
const FULL_MAILBOX = /\b(mailbox|inbox)( is)? (full|over|quota)|over quota/i;
const TOO_LARGE =
  /\b(message|mail|file|size)( is)? (too (large|big|long)|larger than allowed)|message size (limit|exceed)|max(imum)? message size/i;
const VIRUS =
  /\b(virus|malware) (was )?(found|detected)|\bcontains (an? )?(virus|malware)|message is infected|content presents a potential security/i;
const SEND_AS_DENIED =
  /send ?as ?denied|send as this sender|sender address (is )?(rejected|not owned)|not owned by user/i;

/** The subject and detail of the enhanced status code (RFC 3463): "1.1" for 5.1.1. */
const enhancedCode = (text: string): string => /^\d{3}[ -]#?[245]\.(\d{1,3}\.\d{1,3})\b/.exec(text)?.[1] ?? '';

/** An address such as sender@example.com must not be read as the server's words. */
const wordsOf = (text: string): string => text.replace(/\S*@\S*/g, '').replace(/ {2,}/g, ' ');

const quotes = (text: string, address: string | undefined): boolean =>
  address !== undefined &&
  text
    .toLowerCase()
    .split(/[\s<>"':,;()[\]]+|\.{3}|\.(?!\S)/)
    .includes(address.toLowerCase());

/** RFC 5321 section 4.5.3.1.10: the rest may go in another transaction. Older servers say 552. */
export function meansTooManyRecipients(code: number | undefined, text: string): boolean {
  const enhanced = enhancedCode(text);
  return enhanced === '5.3' || /too many recipients/i.test(text) || (code === 452 && !enhanced);
}

function namesUnknownMailbox({ stage, text, from, recipient }: Refusal, words: string): boolean {
  if (!recipient || ABOUT_THE_SENDER.test(words) || (quotes(text, from) && !quotes(text, recipient))) return false;
  if (NO_SUCH_MAILBOX_CODES.includes(enhancedCode(text))) return true;
  // After RCPT, a refusal by policy may mean the user who logged in.
  if (stage !== 'recipient' && enhancedCode(text).startsWith('7.')) return false;
  return NO_SUCH_MAILBOX.test(words) && !ABOUT_THE_CLIENT.test(words);
}

function judgeSmtp(refusal: Refusal, code: number): Verdict {
  const { stage, text, from, fromUser, isUnusual } = refusal;
  const words = wordsOf(text);
  const enhanced = enhancedCode(text);
  const isPermanent = code >= 500;
  const mayBeFinal = isPermanent && !ABOUT_ALL_MAIL.test(words);
  if (mayBeFinal && (enhanced === '3.4' || TOO_LARGE.test(words))) return FINAL;
  if (stage === 'sender' && (code === 421 || code === 530 || !(fromUser || isUnusual))) return ACCOUNT;
  const isFull = stage === 'recipient' && FULL_MAILBOX.test(words) && !ABOUT_THE_SENDER.test(words);
  if (!isFull && SENDING_LIMIT.test(words)) return { ...DOUBTFUL, about: 'quota' };
  if (isPermanent) {
    const deniesFrom = ['2.252', '7.60'].includes(enhanced) || SEND_AS_DENIED.test(words);
    if (fromUser && (deniesFrom || (stage === 'sender' && quotes(text, from)))) return FINAL;
    if (mayBeFinal && stage !== 'sender' && namesUnknownMailbox(refusal, words)) return FINAL;
    if (mayBeFinal && stage === 'content' && VIRUS.test(words)) return FINAL;
  }
  // By RFC 5321, a bare 450 is about the mailbox.
  const namesMailbox = !isPermanent && (/^2\.\d$/.test(enhanced) || (code === 450 && !enhanced));
  const isCertain =
    stage === 'recipient' &&
    ![ABOUT_THE_SENDER, ABOUT_THE_CLIENT, ABOUT_THE_SERVER, ABOUT_ALL_MAIL].some((other) => other.test(words));
  return namesMailbox && isCertain ? { ...DOUBTFUL, about: 'mailbox' } : DOUBTFUL;
}

function judgeMailgun(code: number, words: string): Verdict {
  if (code >= 500 || code === 408) return UNKNOWN;
  if (code === 413 || (code === 400 && /\b(to|b?cc)'? parameter is not a valid address/i.test(words))) return FINAL;
  // A 200 with no id comes from a wrong path. A sandbox refuses some recipients and takes others.
  if (code < 400 || [401, 404, 407, 429].includes(code) || (code === 403 && !/recipient/i.test(words))) return ACCOUNT;
  return SENDING_LIMIT.test(words) ? { ...DOUBTFUL, about: 'quota' } : DOUBTFUL;
}

function judge(refusal: Refusal): Verdict {
  const { stage, code, text } = refusal;
  if (stage === 'connect') return ACCOUNT;
  if (stage === 'mailgun') return code ? judgeMailgun(code, wordsOf(text)) : UNKNOWN;
  if (code && code >= 400) return judgeSmtp(refusal, code);
  // RFC 1047: with no reply to the data, the server may have it.
  return stage === 'content' ? UNKNOWN : stage === 'sender' ? ACCOUNT : DOUBTFUL;
}

const tidy = (text: string): string => shorten(oneLine(text).replaceAll('\0', ''), 500);

export function classify(refusal: Refusal): Failure {
  const text = tidy(refusal.text);
  return { ...judge({ ...refusal, text }), reply: text };
}

/** A failure that the service found itself. */
export const ownFailure = (blame: Verdict['blame'], reason: string): Failure => ({ blame, reply: tidy(reason) });

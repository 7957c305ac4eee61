// An address that does not exist is suppressed for all mailing lists, so any doubt means no.
import { anyOf, squeeze, wordsOf } from './patterns.js';

const WHO = '(user( ?name)?|mailbox|recipient( name)?|addressee|account|alias|local[ -]part|e?-?mail address)';
const NO_SUCH_ADDRESS = anyOf(
  /(?<![\d.])5\.1\.(1|10)(?!\.?\d)/,
  new RegExp(String.raw`\b(unknown|no such|non-?existe?a?nt|not a (valid|known))( local| virtual| e?-?mail)? ${WHO}\b`),
  new RegExp(
    String.raw`\b(${WHO}|address)[ <>"'():,.[\]]{1,10}((that )?you (tried to reach|entered) )?(is |was )?` +
      "(unknown|not (found|known|recogni[sz]ed|exist|listed)|(does ?n[o']t|no longer) exist|could ?n[o']t be found)",
  ),
  /\binvalid (recipient|mailbox)\b|\bno such (address|person)|no mailbox (here|by that|found)|recip(ient)?notfound/,
  /user does ?n[o']t have an? (\S{1,60} )?account|recipient no longer on server|mailbox has moved, no forwarding/,
  /(nie ma|brak) takie(go|j) (u[żz]ytkownika|konta|adres|skrzynki)|nieznany (u[żz]ytkownik|adresat|odbiorca)/,
  /(u[żz]ytkownik|konto|adres(at)?|skrzynka|odbiorca) ([<> ]{1,4})?nie istnieje/,
  /(使用者|用[戶户]|[帳账帐][號号戶户]|信箱|[郵邮]箱|收件[者人]|地址)不存在|[無无]此(人|使用者|用[戶户]|[帳账][號号]|信箱)/,
);

/** Temporary codes, and those for an existing mailbox, for syntax, routing, policy and the sender's address. */
const OTHER_CODE = /(?<![\w.])(4\.\d\.\d{1,3}|5\.([2-467]\.\d{1,3}|1\.[2378]))(?!\.?\d)|(?<![\w.-])4[25]\d[ :-]/;
const OTHER_CAUSE = anyOf(
  /sender|mail from|from (address|header)|\bfrom: ?(?![ <])|return.path|reply-to|verif(y|ication) failed|nadawc|[寄发發]件[者人]/,
  /\bfull\b|quota|storage|disabled|inactive|suspend|locked|denied|frozen|expired|temporar|try (again )?later|too (many|long)/,
  /spam|virus|policy|policies|(black|block|deny) ?list|reputation|syntax|malformed|\b(rbl|dnsbl|spf|dkim|dmarc)\b/,
  /\b(dns|mx|nxdomain|helo|ehlo|client|login|password|relaying)\b|relay (access|denied)|authenticat|authori[sz]|permission/,
  /\bdomain (\S{1,60} ){1,4}does ?n[o']t exist/,
  /(domain|host)( name)? (\S{1,60} )?(unknown|not found|does ?n[o']t exist|could ?n[o']t be found)|unknown (host|domain)/,
  /\b(may|might|either|perhaps|possibl[ey])\b|\bor (is |has been )?(unable|unavailable|mailbox|the |not )/,
);
/** Exchange and IronPort put these before any reply of the other server. */
const STOCK_PREFIX = /unknown recipient or mailbox unavailable|unknown address error/gi;
/** A server that took the recipient, and calls it unknown on seeing the message, may be hiding a filter. */
const AFTER_THE_MESSAGE = /\b(end of|final|reply to|after|command) DATA\b|after I sent the message|\b550:? : /i;
/** With pipelining, DATA precedes the reply to RCPT in a transcript, but then a second reply follows. */
const isReplyToData = (text: string): boolean => text.split('>>> DATA')[1]?.split('<<<').length === 2;
const CERTAIN_CODE = /\b5\.1\.10?\b/;

/** Whether a server's words say that the recipient's address does not exist. */
export function saysNoSuchAddress(reply: string): boolean {
  const words = wordsOf(reply.replaceAll('’', "'")).replace(STOCK_PREFIX, '');
  if (!NO_SUCH_ADDRESS.test(words) || OTHER_CODE.test(words) || OTHER_CAUSE.test(words)) return false;
  return CERTAIN_CODE.test(words) || !followsTheMessage(reply);
}

export const followsTheMessage = (text: string): boolean =>
  AFTER_THE_MESSAGE.test(squeeze(text)) || isReplyToData(text);

// Whether free text tells of a failure for good. It is asked only about the report's own words.
import type { Origin } from './origin.js';
import { anyOf, wordsOf } from './patterns.js';
import { saysNoSuchAddress } from './unknown-address.js';

/** A reply code or an enhanced status code, and not a piece of an IP address or a telephone number. */
const codeOfClass = (digit: number, replies: string): RegExp =>
  new RegExp(
    String.raw`(?<![\w.+-])(?<!\d )${digit}(?:(?:${replies})(?=[ :,-]{1,3}(?:[^\d\s:,-]|${digit}\.[0-7]\.\d))|\.[0-7]\.\d{1,3}(?!\.?\d))`,
  );
export const PERMANENT_CODE = codeOfClass(5, '0[0-4]|2[125]|3[05]|41|5[0-6]');
const TEMPORARY_CODE = codeOfClass(4, '2[12]|5[0-4]');

const MAIL_TROUBLE = /(mailbox|mailfolder) (is )?full|over quota|unknown (host|user)|(host|user) unknown/i;
const FAILURE = anyOf(
  /undeliver|non-?deliver|\bnot (be |been )?(deliver|sent|reach|accept)|n't (be )?(deliver|sent|reach)|cannot be deliver/,
  /(unable|not able|n't able|failed|failure) to (deliver|send|reach)|(error|problems?|trouble) (while )?delivering/,
  /\b(delivery|mail|message|recipients?|address(es|\(es\))?) (\w+ ){0,2}(fail|error|problem|rejected|refused|bounced)/,
  /failure (notice|reason)|(permanent|fatal) (\w+ )?(error|failure)|returned (mail|to sender)|was blocked|rejected (by|your)/,
  MAIL_TROUBLE,
  /quota exceeded|delivery (\w+ )?unsuccessful/,
  /nie (\S+ ){0,4}(dostarcz|doręcz)|niedostarcz|niedoręcz|zwrot wiadomo|odrzucon/,
  /(無法|无法|未能|不能)(\S{0,8}?)(傳遞|传递|送達|送达|投遞|投递|寄送|傳送|发送)|(傳遞|傳送|投遞|投递|寄送|发送)失[敗败]|退信/,
  /unzustellbar|nicht zugestellt|non remis|no se (puede|pudo) entregar|не (может быть )?доставлен/,
  /(送信|配信)(でき(ません|なかった)|に失敗|エラー|不能)|メールエラー/,
);
const DELAY_TITLE =
  /delay|warning|deferred|postponed|opóźni|ostrzeżenie|延[遲迟誤]|遅延|verzöger|warnung|retard|retras|задерж/i;
const SUCCESS_TITLE = /\bsuccess|^(delivered|relayed|read|dostarczono|przeczytano|已傳遞|已讀取)$|\((relay|expanded)/i;
const STILL_TRYING = anyOf(
  /warning (message )?only|(only|just) a (temporary failure )?(warning|report)|(not|n't|no) (need|have) to re-?send/,
  /\b(will|'ll|going to) (\w+ ){0,2}(re-?tr(y|ied)|keep trying|continue|attempt|try (again|to|for))|attempts will be/,
  /(been|is|was|being) delayed|delivery (delayed|incomplete)|(not|n't) (yet been|been delivered yet|yet) ?(deliver|\.)/,
  /still (being|trying|in the queue|queued|undelivered)|(remains?|kept) (in|on) the (\w+ )?queue/,
  /opóźnion|jeszcze (\S+ )?(dostarcz|doręcz)|(będzie|będą|zostanie) (\S+ ){0,3}(ponawia|ponowi|próbowa|kontynuowa|podejmowa)/,
  /nie (musisz|trzeba|ma potrzeby) (\S+ ){0,3}ponown|tylko ostrzeżenie/,
  /延[遲迟]|遅延|尚未(傳遞|送達|送达|投遞|投递)|(繼續|继续|持續|再次|重新)(嘗試|尝试)|[將将會会]重[試试]/,
  /(not|n't) (be |been )?(deliver|sent|reach)[^.]{0,60}\b(yet|so far|for now|(at|for) the moment)\b/,
  /na razie|dotychczas|dotąd nie|(chwilowo|tymczasowo|jeszcze) nie|spróbuje(my)? |ponowi(my)? prób|[暫暂][時时](無法|无法|未能)/,
  /(bisher|bislang|noch|vorerst|derzeit|zurzeit|momentan|vorübergehend) nicht (\S+ ){0,3}zu(ge|zu)?stell|verzöger/,
  /versucht (es |die zustellung )?(weiter|erneut|später|noch)|(?<!nicht )(weiter(hin)?|erneut|nochmals) (\S+ )?versucht/,
  /(wir|wird|werden) (es )?(weiter(hin)?|erneut) versuchen|wir versuchen|(?<!keine )weitere (zustell)?versuche|nur eine warnung/,
  /pour (le moment|l'instant)|pas encore|retardé|différé|\b(va|allons) (ré-?essayer|retenter|continuer)/,
  /(?<!ne )(ré-?essa[iy]er|retenter|continuer)(a|ons)\b|nouvelles? tentatives? (sera|seront|aura|auront|dans)|en cours de remise/,
  /(todavía|aún) no|por (ahora|el momento)|retrasad|(?<!no |no se )(seguir|continuar|volver|reintentar)(á|emos)/,
  /(пока|ещ[её]) не|задерж|отложен|(?<!не )буд[еу]т (\S+ ){0,2}(повтор|продолж|пытаться|предприн)|продолж(ит|атся|аются)/,
  /まだ.{0,12}(送信|配信)|(再送信?|再配信|再試行|リトライ)を?(します|中|されます|試み|続け|行います)|(送信|配信)を(続け|試み続け)/,
);
const GAVE_UP = /this is a permanent (error|failure)|failed permanently|\bgiven up|not going to try again/i;
const SOUNDS_FINAL = anyOf(
  GAVE_UP,
  /permanent|fatal|expired|too long|time(out| limit) exceeded|giving up|gave up|no (more|further) (attempts|retries)/,
);
const ARRIVED = anyOf(
  /\bsuccessful(ly)? (deliver|relay)|(?<!not |n't |never )(was|been|were) (delivered|relayed|read)\b|(delivered|relayed) success|recipient ok/,
  /(?<!nie )została? (pomyślnie )?(dostarczon|doręczon)|已(成功)?(傳遞|送達|送达|投递)/,
);
/** A sentence about an attachment, which may be stopped while the mail goes on. */
const ABOUT_ATTACHMENT =
  /(^|[.!?。,;:] ?)((an?|the|your|one|or|more|some|of|following|ein|der|die|une?|la|el) ){0,5}(attach(ment|ed)|files?\b|załącznik|plik|anhang|anlage|pièces? jointe|(archivo )?adjunto|вложени|附件|添付)([^.!?。,;:]|\.\w){0,200}/gi;
const REST_ARRIVED = anyOf(
  /\b(rest|remainder|remaining \w+) of \w+ (e-?mail|mail|message) (\w+ ){0,2}(?<!not )(passed|deliver|sent|forward|relay)/,
  /\b(was|been|be) (?<!not be |n't be |not been )(passed on|delivered|sent( on)?|forwarded) (to )?(without|with the attachment)/,
  /(reszt|pozostał)\S{1,3} (część |treść )?wiadomości (został. )?(przekaza|dostarcz|doręcz)|(dostarcz|doręcz|przekaza)\S{1,4} bez /,
  /rest der nachricht wurde (zugestellt|weiter)|reste du message a été (remis|transmis)|resto del mensaje (se|fue|ha) /,
);
/** The mail has arrived, and waits for a person. */
const WAITING = anyOf(
  /quarantin|kwarantann|隔離|(await|pending|held)\w{0,3} (\w+ ){0,2}(approval|moderat|review)/,
  /out of (the )?office|on (vacation|holiday|leave)|urlop|poza biurem|nieobecn|休假|不在辦公室/,
);

export const tellsOfFailure = (words: string): boolean =>
  FAILURE.test(words) || PERMANENT_CODE.test(words) || saysNoSuchAddress(words);

/** A title up to its dash, if that much tells of a failure: the rest is then likely to be the original's subject. */
export function verdictOf(title: string): string {
  const [head = ''] = title.split(/ [-–—|] /, 1);
  return FAILURE.test(head) ? head : title;
}

/** Whether a filter has stopped a part of the mail, and nothing says that it stopped the whole. */
function isOnlyTrimmed(text: string): boolean {
  const words = wordsOf(text.replace(/\n(?=\p{Lu})/gu, ' ; '));
  const others = words.replace(ABOUT_ATTACHMENT, '$1');
  return REST_ARRIVED.test(words) || (others !== words && (!tellsOfFailure(others) || ARRIVED.test(others)));
}

export const isDelayTitle = (title: string): boolean => DELAY_TITLE.test(title);

export interface Notice {
  origin: Origin;
  title: string;
  text: string;
  returnsOriginal: boolean;
  /** The header lists failed recipients, which says in any language that something has failed. */
  listsFailures: boolean;
}

export function isFinalFailure({ origin, title, text, returnsOriginal, listsFailures }: Notice): boolean {
  const words = wordsOf(text.replaceAll('’', "'"));
  const hasCode = PERMANENT_CODE.test(words);
  // Without a code for good, what follows the dash may be the server's own warning.
  const ownTitle = hasCode && !TEMPORARY_CODE.test(words) ? verdictOf(title) : title;
  if ((isDelayTitle(ownTitle) || STILL_TRYING.test(words)) && !GAVE_UP.test(words)) return false;
  if (listsFailures) return true;
  if (SUCCESS_TITLE.test(ownTitle) || isOnlyTrimmed(text)) return false;
  const titleTells = FAILURE.test(title);
  if (WAITING.test(words) && !(hasCode && titleTells)) return false;
  if (TEMPORARY_CODE.test(words) && !hasCode && !titleTells && !SOUNDS_FINAL.test(words)) return false;
  if (origin === 'mail system') return titleTells || tellsOfFailure(words);
  if (origin === 'postmaster' && titleTells && returnsOriginal) return true;
  const signs = [titleTells, hasCode, returnsOriginal].filter(Boolean).length;
  // A number alone, such as a price, is no failure. Nor is a parcel that "could not be delivered".
  const needed = origin === 'postmaster' || MAIL_TROUBLE.test(words) ? 1 : 2;
  return (FAILURE.test(words) || saysNoSuchAddress(words) || (titleTells && hasCode)) && signs >= needed;
}

/** In a report of a failure, the words about one recipient may still say that it fared better. */
export function isSpared(passage: string, noticeHasPermanentCode: boolean): boolean {
  const words = wordsOf(passage);
  if (PERMANENT_CODE.test(words) || SOUNDS_FINAL.test(words)) return false;
  return tellsOfOtherFate(words) || /<<< 25\d/.test(words) || (noticeHasPermanentCode && /\bdeferred\b/i.test(words));
}

export const tellsOfOtherFate = (words: string): boolean => ARRIVED.test(words) || STILL_TRYING.test(words);

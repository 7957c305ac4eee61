// Decides which recipients have failed. Fields for programs come first; the notice fills in what they leave open.

import type { Passage } from './passages.js';
import { addressesIn, keyOf, squeeze, wordsOf } from './patterns.js';
import type { RecipientStatus } from './status-fields.js';
import { followsTheMessage, saysNoSuchAddress } from './unknown-address.js';
import { isSpared, PERMANENT_CODE } from './wording.js';

export interface Failure {
  words: string;
  isHard: boolean;
}

export interface Evidence {
  statuses: RecipientStatus[];
  passages: Map<string, Passage>;
  notice: string;
  /** The addresses in the To of the returned original, if the notice itself names no one. */
  presumed: string[];
}

const textOf = (passage: Passage | undefined): string => squeeze([...new Set(passage?.lines)].join(' '));
const hasWords = (text: string): boolean => /\p{L}{2}/u.test(wordsOf(text));

/** Long advice must not push the server's reply out of the reason. */
function gistOf(text: string): string {
  const replyAt = text.search(PERMANENT_CODE);
  return replyAt > 300 ? text.slice(replyAt) : text;
}

function fromStatus({ final, code, diagnostic }: RecipientStatus, key: string, evidence: Evidence): Failure {
  const passage = textOf(evidence.passages.get(key));
  const told = hasWords(passage) ? gistOf(passage) : '';
  // Sendmail gives the status 5.1.1 to any reply 550, so the reply counts where there is one.
  const words = diagnostic || `${code} ${told}`.trim() || evidence.notice;
  // An address that forwards to a missing one does exist.
  const isAboutKey = !final || final === key || addressesIn(diagnostic).includes(key);
  const isDoubtful = followsTheMessage(passage) && !code.startsWith('5.1.1');
  const isOwnText = diagnostic || code || told;
  return { words, isHard: !!isOwnText && isAboutKey && !isDoubtful && saysNoSuchAddress(words) };
}

function fromPassages({ passages, notice }: Evidence, onlyListed: boolean): Map<string, Failure> {
  const all = [...passages];
  const hasPermanentCode = PERMANENT_CODE.test(notice);
  // If nothing follows the last address, each reason may stand before its address rather than after it.
  const isInOrder = hasWords(textOf(all.at(-1)?.[1]));
  const failures = new Map<string, Failure>();
  for (const [key, passage] of all) {
    const text = textOf(passage);
    if ((onlyListed && !passage.isListed) || isSpared(text, hasPermanentCode)) continue;
    const isHard =
      !passage.isForwarded && (isInOrder ? saysNoSuchAddress(text) : all.length === 1 && saysNoSuchAddress(notice));
    failures.set(key, { words: hasWords(text) ? gistOf(text) : notice, isHard });
  }
  return failures;
}

/** The failures by the compared form of the address. It may hold addresses other than the recipients. */
export function failuresAmong(recipients: string[], evidence: Evidence): Map<string, Failure> {
  const { statuses, presumed, notice } = evidence;
  const keys = new Set(recipients.map(keyOf));
  if (!statuses.length) {
    const sole = keys.size === 1 && presumed.length === 1 ? presumed[0] : undefined;
    return sole ? new Map([[sole, { words: notice, isHard: false }]]) : fromPassages(evidence, false);
  }
  const ownerOf = ({ original, final }: RecipientStatus) => [original, final].find((key) => keys.has(key));
  // A server may give only the address that ours was rewritten to, and list ours in the notice.
  const trustsNotice = statuses.every(({ outcome }) => outcome === 'failed') && statuses.some((each) => !ownerOf(each));
  const failures = new Map<string, Failure>();
  if (trustsNotice)
    for (const [key, { words }] of fromPassages(evidence, true)) failures.set(key, { words, isHard: false });

  const settled = new Set(statuses.filter(({ outcome }) => outcome === 'delivered').map(ownerOf));
  for (const status of statuses) {
    const key = ownerOf(status);
    if (!key || status.outcome !== 'failed' || settled.has(key)) continue;
    settled.add(key);
    failures.set(key, fromStatus(status, key, evidence));
  }
  return failures;
}

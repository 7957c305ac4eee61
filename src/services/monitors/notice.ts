import { DateTime } from 'luxon';
import type { Language } from '../../locale.js';
import { escapeHtml, oneLine, shorten } from '../../text.js';
import { iso } from '../../time.js';
import { alarming, type Cell, page, paragraph, steps, table } from '../mail-style.js';
import { type Findings, type Hit, totalOf } from './hits.js';
import { en } from './phrases/en.js';
import type { Column, Phrases } from './phrases/phrases.js';
import { pl } from './phrases/pl.js';
import { zhTW } from './phrases/zh-tw.js';
import type { Rule, RuleCode } from './rules.js';

const PHRASES: Record<Language, Phrases> = { en, pl, 'zh-TW': zhTW };
/** Gmail clips a mail at about 100 kB, which would hide the advice below the table. */
const ROWS_SHOWN = 100;

const COLUMNS: Record<RuleCode, Column[]> = {
  MAILQ_STUCK: ['id', 'condition', 'to', 'subject', 'retries', 'createdAt', 'lastError'],
  SKD_HEALTH: ['condition', 'method', 'param1', 'startedAt', 'endedAt', 'status'],
  SEND_REPEAT: ['id', 'condition', 'to', 'subject', 'repeat', 'createdAt', 'lastError'],
  SKD_MISSED: ['condition', 'schedule', 'cron', 'dueAt', 'lastRun'],
  MAIL_REFUSED: ['id', 'condition', 'to', 'subject', 'createdAt', 'lastError'],
};

export interface Notice {
  subject: string;
  html: string;
  text: string;
}

export interface NoticeFacts extends Pick<Findings, 'counts'> {
  hits: Hit[];
  isTest?: boolean;
}

function cellsOf(hit: Hit, phrases: Phrases, clock: (time?: string | null) => string): Record<Column, Cell> {
  const cut = (text: string | null | undefined, length: number): string => shorten(oneLine(text ?? ''), length);
  return {
    id: hit.id,
    condition: phrases.conditions[hit.condition]?.[0] ?? hit.condition,
    to: cut(hit.to, 100),
    subject: cut(hit.subject, 50),
    retries: `${hit.retries}/${hit.retryLimit}`,
    repeat: hit.repeat ?? null,
    createdAt: clock(hit.createdAt),
    lastError: cut(hit.lastError, 80),
    method: cut(hit.method, 128),
    param1: cut(hit.param1, 80),
    startedAt: clock(hit.startedAt),
    endedAt: clock(hit.endedAt),
    status: hit.status ?? null,
    schedule: hit.id,
    cron: hit.cron ?? null,
    dueAt: clock(hit.dueAt),
    lastRun: clock(hit.startedAt),
  };
}

export function writeNotice(
  { code, language, thresholds }: Rule,
  { counts, hits, isTest }: NoticeFacts,
  zone: string,
  now: number,
): Notice {
  const phrases = PHRASES[language];
  const names = phrases.rules[code];
  const total = totalOf({ counts });
  const clock = (time?: string | null): string =>
    time ? DateTime.fromISO(time, { zone }).toFormat('yyyy-MM-dd HH:mm:ss') : '';
  const mark = isTest ? `${phrases.test} ` : '';
  const colon = language === 'zh-TW' ? '：' : ': ';

  const summary = [
    `${phrases.checkedAt}${colon}${clock(iso(now))} (${zone})`,
    ...Object.entries(thresholds).map(([name, value]) => `${phrases.thresholds[name]}${colon}${value}`),
  ];
  const totalLabel = (names.totalLabel ?? names.counted) + colon;
  const columns = COLUMNS[code].map((column) => phrases.columns[column]);
  const rows = hits
    .slice(0, ROWS_SHOWN)
    .map((hit) => cellsOf(hit, phrases, clock))
    .map((cells) => COLUMNS[code].map((column) => cells[column]));
  const met = Object.entries(counts).flatMap(([condition, count]) => {
    const [name, what] = phrases.conditions[condition] ?? [];
    return count ? [{ heading: `${name} (${count})`, what }] : [];
  });
  const advice = met.map(({ heading, what }) => heading + colon + what);
  // Above a long table, since the worst condition may be in none of its rows.
  const cut =
    rows.length < total ? [met.map(({ heading }) => heading).join(' · '), phrases.cut(rows.length, total)] : [];

  const html = [
    paragraph([...summary.map(escapeHtml), escapeHtml(totalLabel) + alarming(String(total))].join('<br>')),
    cut.length ? paragraph(cut.map(escapeHtml).join('<br>')) : '',
    table(columns, rows),
    steps(phrases.whatToDo, advice),
  ];
  const text = [
    [...summary, totalLabel + total, ...cut],
    [columns, ...rows].map((row) => row.join(' | ')),
    [phrases.whatToDo, ...advice.map((step, index) => `${index + 1}. ${step}`)],
  ];
  return {
    subject: mark + phrases.subject(names, clock(iso(now)).slice(0, 10), total),
    html: page(mark + names.title, html.join(''), language),
    text: `${text.map((lines) => lines.join('\n')).join('\n\n')}\n`,
  };
}

/** One made-up hit for each of a rule's conditions. */
export function sampleFacts(conditions: string[], now: number): NoticeFacts {
  const time = iso(now);
  const sample = {
    to: 'someone@example.com',
    subject: 'Sample',
    retries: 5,
    retryLimit: 5,
    repeat: 6,
    lastError: '550 Sample',
    method: 'SAMPLE',
    param1: '1',
    cron: '0 6 * * *',
  };
  const hitFor = (condition: string, index: number): Hit => ({
    ...sample,
    id: condition === 'missed' ? 'SAMPLE' : index + 1,
    condition,
    createdAt: time,
    startedAt: time,
    dueAt: time,
    ...(condition === 'failed' && { endedAt: time, status: 'NG' }),
  });
  return {
    counts: Object.fromEntries(conditions.map((condition) => [condition, 1])),
    hits: conditions.map(hitFor),
    isTest: true,
  };
}

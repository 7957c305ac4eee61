import { invalid, Problem } from '../../errors.js';
import type { Language } from '../../locale.js';
import { guardSchedules, readSchedule, readSchedules } from '../../store/schedules.js';
import type { Session } from '../../store/store.js';
import type { ScheduleRow } from '../../store/tables.js';
import { quote } from '../../text.js';
import { audit } from '../audit.js';
import type { Needs } from '../core.js';
import { readAddressField } from '../intake/fields.js';
import { type Edit, etagOf, refuseIfStale } from '../preconditions.js';
import { checkCron } from '../schedules/cron.js';
import { saveTimed } from '../schedules/schedules.js';

export const DEFAULT_THRESHOLDS = {
  MAILQ_STUCK: { stuckHours: 2 },
  SKD_HEALTH: { lookbackHours: 24, hungMinutes: 60 },
  SEND_REPEAT: { maxRepeat: 3, waitingMinutes: 60 },
  SKD_MISSED: {},
  MAIL_REFUSED: { lookbackHours: 24 },
};

export type RuleCode = keyof typeof DEFAULT_THRESHOLDS;
export const RULE_CODES = Object.keys(DEFAULT_THRESHOLDS) as RuleCode[];

/** The names that the thresholds have in the ERP's own alert rules. */
const CHINESE_NAMES: Record<string, string> = {
  卡件小時: 'stuckHours',
  回看小時: 'lookbackHours',
  卡死分鐘: 'hungMinutes',
};

export interface Rule {
  code: RuleCode;
  enabled: boolean;
  recipients: string | null;
  thresholds: Record<string, number>;
  suppressHours: number;
  cron: string;
  language: Language;
  etag: string;
}

export type RuleChange = Partial<Omit<Rule, 'code' | 'recipients' | 'etag'>> & { recipients?: string | string[] };

export const watchesMail = (code: RuleCode): boolean => !code.startsWith('SKD_');

function ruleOf(code: RuleCode, row: ScheduleRow | undefined): Rule {
  const shipped: Omit<Rule, 'etag'> = {
    code,
    enabled: false,
    recipients: null,
    thresholds: DEFAULT_THRESHOLDS[code],
    suppressHours: 24,
    cron: '0 * * * *',
    language: 'en',
  };
  const rule = row
    ? { ...shipped, ...JSON.parse(row.settings), cron: row.cron, enabled: Boolean(row.enabled) }
    : shipped;
  return { ...rule, etag: etagOf(rule) };
}

export function ruleCode(typed: string): RuleCode {
  const code = RULE_CODES.find((known) => known === typed.toUpperCase());
  if (!code) throw new Problem(404, `There is no rule ${quote(typed)}; there are ${RULE_CODES.join(', ')}`);
  return code;
}

export const readRule = async (session: Session, code: RuleCode): Promise<Rule> =>
  ruleOf(code, await readSchedule(session, 'rule', code));

export async function readRules(session: Session): Promise<Rule[]> {
  const rows = await readSchedules(session, 'rule');
  return RULE_CODES.map((code) =>
    ruleOf(
      code,
      rows.find((row) => row.name === code),
    ),
  );
}

function readThresholds(code: RuleCode, given: Record<string, number>): Record<string, number> {
  const known = Object.keys(DEFAULT_THRESHOLDS[code]);
  const thresholds: Record<string, number> = {};
  for (const [typed, value] of Object.entries(given)) {
    const name = CHINESE_NAMES[typed] ?? typed;
    if (!known.includes(name))
      throw invalid(`thresholds.${typed}`, `is unknown; ${code} has ${known.join(', ') || 'no thresholds'}`);
    if (name === 'maxRepeat' && !Number.isInteger(value))
      throw invalid(`thresholds.${typed}`, 'must be a whole number');
    if ((thresholds[name] ?? value) !== value)
      throw invalid(`thresholds.${typed}`, 'is given in both spellings, with different values');
    thresholds[name] = value;
  }
  return thresholds;
}

export function changeRule(
  { config, store }: Needs<'config' | 'store'>,
  code: RuleCode,
  change: RuleChange,
  edit: Edit,
): Promise<Rule> {
  const { now } = edit;
  return store.change(async (unguarded) => {
    const batch = await guardSchedules(unguarded);
    const { etag, ...before } = await readRule(batch, code);
    refuseIfStale(edit, `Monitor ${code}`, etag);
    const {
      code: _,
      enabled,
      cron,
      ...settings
    } = {
      ...before,
      ...change,
      recipients:
        change.recipients === undefined
          ? before.recipients
          : readAddressField('recipients', 'EMAIL', change.recipients),
      thresholds: { ...before.thresholds, ...readThresholds(code, change.thresholds ?? {}) },
    };
    if (enabled && !settings.recipients && !config.alerts.webhook) {
      throw invalid(
        'recipients',
        'an enabled rule needs someone to tell: give recipients, or configure alerts.webhook',
      );
    }
    const entry = {
      kind: 'rule',
      name: code,
      cron: checkCron(cron, config.timezone, now),
      enabled: enabled ? 1 : 0,
      settings: JSON.stringify(settings),
    } as const;
    const rule = ruleOf(code, await saveTimed(batch, entry, config.timezone, now));
    audit(batch, edit, { action: 'monitor.save', target: code, before, after: { ...rule, etag: undefined } });
    return rule;
  });
}

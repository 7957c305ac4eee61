// The API's shapes. Every import is of types alone, so none of the server reaches the bundle.
import type { Static } from 'typebox';
import type * as audit from '../../routes/audit.js';
import type * as me from '../../routes/me.js';
import type * as runs from '../../routes/runs.js';
import type * as messages from '../../routes/schemas/messages.js';
import type * as monitors from '../../routes/schemas/monitors.js';
import type * as suppressions from '../../routes/suppressions.js';
import type * as samples from '../../routes/template-sample.js';
import type * as templates from '../../routes/templates.js';
import type { ScheduleView } from '../../services/schedules/schedules.js';

export type { State } from '../../domain/message.js';
export type { AccountView as Account } from '../../services/delivery/accounts.js';
export type { Health, Level } from '../../services/health/health.js';
export type { Reason } from '../../services/monitors/dedup.js';
export type { RuleCode } from '../../services/monitors/rules.js';
export type { Hour } from '../../services/queries/overview.js';
export type { ScheduleInput } from '../../services/schedules/schedules.js';

export type Message = Static<typeof messages.Message>;
export type MessageSummary = Static<typeof messages.MessageSummary>;
export type FilterName = keyof typeof messages.filters;
export type Rule = Static<typeof monitors.CountedRule>;
export type Evaluation = Static<typeof monitors.Evaluation>;
export type Verdict = Static<typeof monitors.Verdict>;
export type PastResult = Static<typeof monitors.PastResult>;
export type TestNotice = Static<typeof monitors.TestNotice>;
export type Suppression = Static<typeof suppressions.Suppression>;
export type Me = Static<typeof me.Me>;
export type AuditEntry = Static<typeof audit.AuditItem>;
export type Run = Static<typeof runs.Run>;
export type Schedule = Omit<ScheduleView, 'lastRun'> & { lastRun?: Run };

export interface Rendered {
  subject: string;
  html: string | null;
  text: string | null;
}

export type Template = Static<typeof templates.Template>;
export type Sample = Static<typeof samples.Sample>;
export type TemplateSummary = Omit<Template, 'html' | 'text' | 'attachments' | 'etag'>;

export interface Cause {
  lastError: string | null;
  count: number;
  lastAt: string;
}

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

import Type from 'typebox';
import { LANGUAGES } from '../../locale.js';
import { REASONS } from '../../services/monitors/dedup.js';
import { RULE_CODES } from '../../services/monitors/rules.js';
import { Choice, Closed, Dictionary } from '../../validation.js';
import { Etag } from '../edits.js';
import { Addresses, Count, Flag, Nullable, Text, Time } from './common.js';

const { Optional } = Type;
const Maybe = (description: string) => Optional(Nullable(Text(description)));

const settings = {
  enabled: Flag('Whether it runs on its cron and gives notices. Health counts its hits either way.'),
  thresholds: Dictionary(Type.Number({ exclusiveMinimum: 0, maximum: 1_000_000 }), {
    description:
      'stuckHours (卡件小時), lookbackHours (回看小時), hungMinutes (卡死分鐘), maxRepeat or waitingMinutes, as the rule has them.',
  }),
  suppressHours: Type.Number({
    minimum: 0,
    maximum: 1000,
    description: 'The same set of hits is notified once in this time.',
  }),
  cron: Text('When it is evaluated.', { maxLength: 200 }),
  language: Choice(LANGUAGES, { description: 'Of its notices.' }),
};

export const RuleChange = Closed(
  Type.Partial(Type.Object({ ...settings, recipients: Addresses('Who gets its notices; [] for nobody.') })).properties,
  {
    title: 'RuleChange',
    examples: [{ enabled: true, recipients: 'it@example.com', thresholds: { stuckHours: 2 } }],
  },
);

const rule = { code: Choice(RULE_CODES), ...settings, recipients: Nullable(Text('Who gets its notices.')), etag: Etag };
const counted = {
  ...rule,
  total: Count('Hits now.'),
  counts: Dictionary(Type.Integer(), { description: 'Hits by condition.' }),
};

export const Rule = Type.Object(rule, { title: 'Rule', description: 'The rule as saved.' });
export const CountedRule = Type.Object(
  { ...counted, error: Optional(Text('Why it could not be evaluated.')) },
  { title: 'CountedRule' },
);

const Hit = Type.Object(
  {
    id: Type.Unsafe<string | number>({
      type: ['integer', 'string'],
      description: "A message's id, a run's id, or a schedule's name.",
    }),
    condition: Text('dead, stale, orphan_lock, failed, hung, repeating, waiting, missed, refused or bounced.'),
    state: Optional(Text("The message's state.")),
    to: Maybe('Its recipients.'),
    subject: Maybe('Its subject.'),
    retries: Optional(Count('Retries spent.')),
    retryLimit: Optional(Count('Retries allowed.')),
    repeat: Optional(Count('Attempts made.')),
    createdAt: Maybe('When it was written.'),
    lastError: Maybe('Its last error.'),
    source: Maybe("The run's source."),
    method: Maybe("The job's name."),
    param1: Maybe('Its first parameter.'),
    startedAt: Maybe('When the run began; for a missed job, its last one.'),
    endedAt: Maybe('When it ended.'),
    status: Maybe('OK or NG.'),
    error: Maybe('Why it failed.'),
    cron: Optional(Text("The missed job's cron.")),
    dueAt: Optional(Time('The time that it missed.')),
  },
  { title: 'Hit' },
);

export const Evaluation = Type.Object(
  { ...counted, hits: Type.Array(Hit, { description: "At most 500, in the notice's order." }) },
  { title: 'Evaluation', description: 'What the rule finds now.' },
);

const verdict = {
  total: Count('Hits.'),
  notified: Flag('Whether a notice was handed over.'),
  reason: Text(`One of ${REASONS.join(', ')}.`),
};

export const Verdict = Type.Object(
  {
    ...verdict,
    webhookFailed: Optional(Flag('The mail was queued, but the webhook did not take its post. It is retried.')),
  },
  { title: 'Verdict', description: 'Whether a notice was given, and why.' },
);

export const PastResult = Type.Object(
  {
    id: Count("The result's id."),
    at: Time('When.'),
    ...verdict,
    messageId: Nullable(Count("The id of the notice's mail.")),
  },
  { title: 'PastResult' },
);

export const TestNotice = Type.Object(
  {
    messageId: Nullable(Count("The id of the sample's mail.")),
    webhook: Nullable(Text('delivered, or why not; null if none is configured.')),
  },
  { title: 'TestNotice', description: 'What became of the sample.' },
);

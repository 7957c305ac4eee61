import type { Core } from '../services/core.js';
import { countRules, evaluate } from '../services/monitors/evaluate.js';
import { totalOf } from '../services/monitors/hits.js';
import { type Notified, runRule, sendTestNotice } from '../services/monitors/notify.js';
import { changeRule, readRule, ruleCode } from '../services/monitors/rules.js';
import { listResults, type Result } from '../store/results.js';
import { iso } from '../time.js';
import { Closed } from '../validation.js';
import { ADMIN } from './access.js';
import { type Api, operation } from './api.js';
import { editOf, Preconditions, withEtag } from './edits.js';
import { PageOf, pageOf, paging, readPaging, Text } from './schemas/common.js';
import { CountedRule, Evaluation, PastResult, Rule, RuleChange, TestNotice, Verdict } from './schemas/monitors.js';

const showResult = ({ id, checkedAt, total, notified, reason, sendId, alertId }: Result) => ({
  id,
  at: iso(checkedAt),
  total,
  notified: Boolean(notified),
  reason: alertId !== null && !notified ? 'not_handed_over' : reason,
  messageId: sendId,
});

export function monitorRoutes(api: Api, core: Core): void {
  const { internal } = core.store;
  const config = ADMIN;
  const params = Closed({ code: Text('MAILQ_STUCK, SKD_HEALTH, SEND_REPEAT, SKD_MISSED or MAIL_REFUSED.') });
  const about = (id: string, summary: string, description: string, problems = [404]) => ({
    ...operation('Monitors', id, summary, description, problems),
    params,
  });

  api.get(
    '/v1/monitors',
    {
      config,
      schema: {
        ...operation('Monitors', 'listMonitors', 'List the rules', 'With their present counts.'),
        response: { 200: PageOf(CountedRule, 'RulePage', 'All rules.') },
      },
    },
    async () => ({ items: await countRules(core, Date.now()), nextCursor: null }),
  );

  api.get(
    '/v1/monitors/:code',
    {
      config,
      schema: {
        ...about('evaluateMonitor', 'Evaluate a rule', 'Enabled or not. Notifies nobody.'),
        response: { 200: Evaluation },
      },
    },
    async ({ params }, reply) => {
      const rule = await readRule(internal, ruleCode(params.code));
      const findings = await evaluate(core, rule, Date.now());
      return withEtag(reply, {
        ...rule,
        counts: findings.counts,
        total: totalOf(findings),
        hits: await findings.hits(),
      });
    },
  );

  api.put(
    '/v1/monitors/:code',
    {
      config,
      schema: {
        ...about(
          'changeMonitor',
          'Change a rule',
          'Changes the given fields. Enabling needs recipients, or a configured webhook.',
          [404, 412],
        ),
        headers: Preconditions,
        body: RuleChange,
        response: { 200: Rule },
      },
    },
    async (request, reply) =>
      withEtag(reply, await changeRule(core, ruleCode(request.params.code), request.body, editOf(request))),
  );

  api.post(
    '/v1/monitors/:code/run',
    {
      config,
      schema: {
        ...about('runMonitor', 'Evaluate a rule and notify', 'As its cron would, enabled or not. Suppression applies.'),
        response: { 200: Verdict },
      },
    },
    async ({ params, reach }) =>
      (await runRule(core, ruleCode(params.code), Date.now(), { actor: reach.caller.name })) as Notified,
  );

  api.post(
    '/v1/monitors/:code/test',
    {
      config,
      schema: {
        ...about('testMonitor', 'Send a sample notice', "To the rule's recipients and the webhook.", [404, 409]),
        response: { 200: TestNotice },
      },
    },
    (request) => sendTestNotice(core, ruleCode(request.params.code), editOf(request)),
  );

  api.get(
    '/v1/monitors/:code/history',
    {
      config,
      schema: {
        ...about('listMonitorResults', 'List past results', 'Newest first.'),
        querystring: Closed(paging),
        response: { 200: PageOf(PastResult, 'ResultPage', 'One page.') },
      },
    },
    async ({ params, query }) => {
      const { limit, before } = readPaging(query);
      return pageOf(
        (await listResults(internal, ruleCode(params.code), before, limit + 1)).map(showResult),
        limit,
        (result) => result.id,
      );
    },
  );
}

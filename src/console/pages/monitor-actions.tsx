import { get, post } from '../client/api.js';
import type { Evaluation, Page, PastResult, TestNotice, Verdict } from '../client/types.js';
import { count } from '../format.js';
import { RunButton } from '../parts/editor.js';
import { Notice } from '../parts/feedback.js';
import { MailOutcome } from '../parts/followers.js';
import { links, urls } from '../route.js';
import { reasonText, reasonTone } from './rules.js';

export function MonitorActions({ rule, onRun }: { rule: Evaluation; onRun(): void }) {
  const url = urls.monitor(rule.code);

  async function runNow() {
    const { total, notified, reason, webhookFailed } = await post<Verdict>(`${url}/run`).finally(onRun);
    const text = `${count(total, 'hit')}. ${reasonText(reason)}${webhookFailed ? ' The webhook failed, and is tried again.' : ''}`;
    // Only the history says which message the notice is.
    const results = notified ? (await get<Page<PastResult>>(`${url}/history?limit=5`)).items : [];
    const id = results.find((result) => result.notified)?.messageId;
    return id ? (
      <MailOutcome id={id} hasFailed={webhookFailed}>
        {text}
      </MailOutcome>
    ) : (
      <Notice tone={reasonTone(reason)}>{text}</Notice>
    );
  }

  async function sendTest() {
    const { messageId, webhook } = await post<TestNotice>(`${url}/test`);
    const hasFailed = webhook !== null && webhook !== 'delivered';
    const text = webhook && (hasFailed ? `The webhook failed: ${webhook}.` : 'The webhook took the test notice.');
    if (messageId === null) return <Notice tone={hasFailed ? 'bad' : 'good'}>{text}</Notice>;
    return (
      <MailOutcome id={messageId} hasFailed={hasFailed}>
        {text}
      </MailOutcome>
    );
  }

  const saved = { editor: links.monitor(rule.code), recipients: rule.recipients ?? '' };
  return (
    <div class="buttons">
      <RunButton label="Send a test notice" work={sendTest} {...saved} />
      <RunButton label="Run now" work={runNow} {...saved} />
    </div>
  );
}

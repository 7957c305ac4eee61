import type { CountedRule } from '../services/monitors/evaluate.js';
import type { Hit } from '../services/monitors/hits.js';
import { call, readClock } from './client.js';
import { print, printJson, table } from './output.js';

function hitRow(
  { id, condition, to, method, createdAt, dueAt, startedAt, lastError, error }: Hit,
  clock: (time?: string | null) => string,
): unknown[] {
  return [id, condition, to ?? method, clock(createdAt ?? dueAt ?? startedAt), lastError ?? error];
}

function ruleRow({ code, enabled, total, counts, error }: CountedRule): unknown[] {
  const found = Object.entries(counts).flatMap(([condition, count]) => (count ? [`${count} ${condition}`] : []));
  return [code, enabled ? 'yes' : 'no', total, error ?? found.join(', ')];
}

export async function monitors(code: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const answer = await call<{ items: CountedRule[] } | (CountedRule & { hits: Hit[] })>(
    code ? `/v1/monitors/${encodeURIComponent(code)}` : '/v1/monitors',
  );
  const rules = 'items' in answer ? answer.items : [answer];
  if (json) printJson(answer);
  else {
    print(table([['Rule', 'Enabled', 'Hits', 'Conditions'], ...rules.map(ruleRow)]));
    if ('hits' in answer && answer.hits.length) {
      const clock = await readClock();
      print(
        `\n${table([['Id', 'Condition', 'About', 'Since', 'Error'], ...answer.hits.map((hit) => hitRow(hit, clock))])}`,
      );
    }
  }
  return rules.some(({ total, error }) => total || error) ? 1 : 0;
}

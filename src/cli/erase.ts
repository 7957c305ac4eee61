import type { Mention } from '../services/erasure/erase.js';
import { plural } from '../text.js';
import { call } from './client.js';
import { print, printable, printJson } from './output.js';

export async function erase(address: string, { json, dryRun }: { json?: boolean; dryRun?: boolean }): Promise<number> {
  const answer = await call<{ messages: number; namedIn: Mention[] }>('/v1/erasures', {
    method: 'POST',
    body: { address, dryRun },
  });
  if (json) printJson(answer);
  else {
    print(`${dryRun ? 'Would erase' : 'Erased'} the address from ${plural(answer.messages, 'message')}.`);
    for (const { kind, name } of answer.namedIn)
      print(`The ${kind} ${printable(name)} names it, and is left as it is.`);
  }
  return 0;
}

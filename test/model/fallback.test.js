import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { carrierOf } from '../../src/domain/fallback.js';

test('mail is carried by the first sound account along its fallbacks, never past a manual pause or round a loop', async () => {
  const CODES = ['A', 'B', 'C', 'D'];
  const entry = fc.record({
    fallback: fc.constantFrom(undefined, ...CODES),
    is: fc.constantFrom('sound', 'faulty', 'faulty', 'paused'),
  });
  const STATES = { sound: {}, faulty: { fault: {} }, paused: { pausedBy: 'admin' } };
  const property = fc.property(fc.tuple(...CODES.map(() => entry)), (entries) => {
    const accounts = new Map(CODES.map((code, index) => [code, entries[index]]));
    const states = new Map([...accounts].map(([code, { is }]) => [code, STATES[is]]));
    const chain = ['A'];
    for (const _ of CODES) chain.push(accounts.get(chain.at(-1))?.fallback);
    const first = chain.find((code) => accounts.get(code)?.is !== 'faulty');
    expect(carrierOf('A', { settings: accounts, states })).toBe(
      accounts.get(first)?.is === 'sound' ? first : undefined,
    );
  });
  await fc.assert(property, { numRuns: 300 });
});

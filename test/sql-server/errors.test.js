import mssql from 'mssql';
import { expect, test } from 'vitest';
import { StoreUnavailable } from '../../src/errors.js';
import { Conflict } from '../../src/store/batch.js';
import { needsNewConnections, translate } from '../../src/store/mssql/errors.js';

const refusal = (number, message = 'Refused', more = {}) =>
  Object.assign(new mssql.RequestError(message, 'EREQUEST'), { number, ...more });

test.each([615, 926, 1222, 3906, 10928, 10929, 40197, 40501, 40613, 49918, 49919, 49920])(
  'error %i is a 503',
  (number) => {
    expect(translate(refusal(number))).toBeInstanceOf(StoreUnavailable);
  },
);

test('a read-only server needs new connections, and a full log does not', () => {
  expect([3906, 9002].map((number) => needsNewConnections(refusal(number)))).toEqual([true, false]);
});

test("a trigger's own error shows, not that its rollback ended the transaction", () => {
  const precedingErrors = [refusal(50_000, 'The period is closed')];
  expect(translate(refusal(3609, 'The transaction ended in the trigger', { precedingErrors })).message).toBe(
    'The period is closed',
  );
});

test("a duplicate is a conflict in the service's tables, and an error in the ERP's", () => {
  expect(translate(refusal(2627, "Violation of 'PK_outbox_key_place'"))).toBeInstanceOf(Conflict);
  expect(translate(refusal(2627, "Violation of 'UQ_send_refno'"))).not.toBeInstanceOf(Conflict);
});

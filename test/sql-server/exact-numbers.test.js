// Needs no server: the bytes go to the driver's own parser of rows.
import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { readNumbersExactly } from '../../src/store/mssql/exact-numbers.js';

const { RowTokenReader } = createRequire(import.meta.url)('tedious/lib/token/row-token-parser.js');

test.each([
  ['DecimalN', 2, '0900' + 'ffffffffffffff7f', '-92233720368547758.07'],
  ['NumericN', 4, '0501' + '05000000', '0.0005'],
  ['MoneyN', undefined, '08' + 'ffffffff' + 'f0d8ffff', '-1.00'],
  ['SmallMoney', undefined, '39300000', '1.2345'],
  ['IntN', undefined, '08' + '0100000000002000', '9007199254740993'],
])('%s with scale %s and the bytes %s is %s, only where that was asked for', (name, scale, hex, decimal) => {
  const valueWith = (options) => {
    const parser = { buffer: Buffer.from(hex, 'hex'), position: 0, options, colMetadata: [{ type: { name }, scale }] };
    return new RowTokenReader().read(parser).columns[0].value;
  };
  const options = {};
  readNumbersExactly({ config: { options } });
  expect(valueWith(options)).toEqual({ decimal });
  expect(Number(valueWith({}))).toBeCloseTo(Number(decimal));
});

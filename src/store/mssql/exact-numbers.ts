// tedious reads decimal and money into a double, which loses digits, and has no option to do otherwise. So its reader of
// values is wrapped. Its version is pinned, and a test of this file fails if it stops calling the reader through its exports.
import { createRequire } from 'node:module';
import type { Connection } from 'tedious';

interface Metadata {
  type: { name: string };
  scale?: number;
}
type ReadValue = (
  buffer: Buffer,
  start: number,
  metadata: Metadata,
  options: object,
) => { value: unknown; offset: number };

const fromMssql = createRequire(createRequire(import.meta.url).resolve('mssql'));
const parser: { readValue: ReadValue } = fromMssql('tedious/lib/value-parser.js');
const usual = parser.readValue;

/** The options of the connections that asked for exact numbers. */
const exactOn = new WeakSet<object>();

function withPoint(units: bigint, scale: number): string {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits}`;
}

/** [MS-TDS] 2.2.5.5.1: the bytes of a value, after the length that the nullable types begin with. */
function decimalIn(bytes: Buffer, { type: { name }, scale = 0 }: Metadata): string | undefined {
  if (name === 'DecimalN' || name === 'NumericN') {
    const units = BigInt(`0x${Buffer.from(bytes.subarray(2)).reverse().toString('hex')}`);
    return withPoint(bytes[1] ? units : -units, scale);
  }
  if (!name.includes('Money')) return undefined;
  const money = name === 'MoneyN' ? bytes.subarray(1) : bytes;
  const high = BigInt(money.readInt32LE());
  // Money has four decimals, of which the last two are rarely used.
  return withPoint(money.length === 4 ? high : (high << 32n) + BigInt(money.readUInt32LE(4)), 4).replace(/00$/, '');
}

parser.readValue = (buffer, start, metadata, options) => {
  const result = usual(buffer, start, metadata, options);
  if (!exactOn.has(options) || result.value === null) return result;
  const isBigint = typeof result.value === 'string' && /^(IntN|BigInt)$/.test(metadata.type.name);
  const decimal = isBigint ? result.value : decimalIn(buffer.subarray(start, result.offset), metadata);
  return decimal === undefined ? result : { offset: result.offset, value: { decimal } };
};

/** On this connection, bigint, decimal and money come as `{ decimal }`, with every digit. */
export const readNumbersExactly = (connection: Connection): void => void exactOn.add(connection.config.options);

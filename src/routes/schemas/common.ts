import Type, { type Static, type TSchema } from 'typebox';
import { STATES } from '../../domain/message.js';
import { Choice } from '../../validation.js';

export const Text = (description: string, options: object = {}) => Type.String({ description, ...options });
export const Count = (description: string) => Type.Integer({ description });
export const Flag = (description: string) => Type.Boolean({ description });
export const Time = (description: string) => Type.String({ description, format: 'date-time' });

export const Nullable = <S extends TSchema>(schema: S) =>
  Type.Unsafe<Static<S> | null>({ ...schema, type: [(schema as { type?: string }).type, 'null'] });

export const Reference = (description: string) =>
  Type.Unsafe<string | number>({
    type: ['string', 'integer'],
    description: `${description} 64 bits, as a string or a JSON number, which is read exactly.`,
  });

export const Addresses = (description: string) =>
  Type.Unsafe<string | string[]>({ type: ['string', 'array'], items: { type: 'string' }, description });

export const LocalTime = (description: string) =>
  Text(`${description} ISO 8601; without an offset, in the configured time zone.`, { maxLength: 50 });

export const State = Choice(STATES, {
  description: 'N queued, R sending, Y sent, F retrying, D dead, X cancelled, H held.',
});

export const Id = Type.Integer({
  minimum: -Number.MAX_SAFE_INTEGER,
  maximum: Number.MAX_SAFE_INTEGER,
  description: 'The id.',
});

export const paging = {
  limit: Type.Optional(
    Type.Integer({ minimum: 1, maximum: 500, default: 50, description: 'The most items to return.' }),
  ),
  cursor: Type.Optional(Type.String({ pattern: '^-?\\d{1,19}$', description: "The previous page's nextCursor." })),
};

export const PageOf = <S extends TSchema>(item: S, title: string, description: string) =>
  Type.Object(
    { items: Type.Array(item), nextCursor: Nullable(Text('Pass as cursor to go on; null at the end.')) },
    { title, description },
  );

/** An answer that is a file, of one of these types. */
export const Download = <Body>(description: string, ...types: string[]) => ({
  description,
  content: Object.fromEntries(
    types.map((type) => [type, { schema: Type.Unsafe<Body>({ type: 'string', format: 'binary' }) }]),
  ),
});

export const NoContent = (description: string) => Type.Null({ description });

export function readPaging({ limit = 50, cursor }: { limit?: number; cursor?: string }): {
  limit: number;
  before: number;
} {
  return {
    limit,
    before: Math.max(Math.min(Number(cursor ?? Infinity), Number.MAX_SAFE_INTEGER), -Number.MAX_SAFE_INTEGER),
  };
}

/** Makes a page of rows that were read with one to spare. */
export function pageOf<T>(
  rows: T[],
  limit: number,
  cursorOf: (row: T) => string | number,
): { items: T[]; nextCursor: string | null } {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit), nextCursor: last ? String(cursorOf(last)) : null };
}

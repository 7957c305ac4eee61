import type { FastifySchemaCompiler } from 'fastify';
import type { TSchema } from 'typebox';
import { invalid } from '../../errors.js';
import { checker, fromText, isRecord } from '../../validation.js';

interface Shape {
  properties?: Record<string, Shape>;
  required?: string[];
  items?: Shape;
  title?: string;
}

/** Null means absent, and so does an empty string in an optional field. In a filter, that would widen the match. */
function dropAbsent({ properties, required, items, title }: Shape, value: unknown): void {
  if (items && Array.isArray(value)) for (const item of value) dropAbsent(items, item);
  if (!properties || !isRecord(value) || title === 'MessageFilter') return;
  for (const name in value) {
    const field = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!field) continue;
    if (value[name] === null || (value[name] === '' && !required?.includes(name))) delete value[name];
    else dropAbsent(field, value[name]);
  }
}

export function bodyChecker<S extends TSchema>(schema: S, whole = 'body'): ReturnType<typeof checker<S>> {
  const check = checker(schema, whole);
  return (value) => {
    dropAbsent(schema, value);
    return check(value);
  };
}

function textChecker(schema: TSchema, part: string): (value: unknown) => unknown {
  const check = checker(schema, part);
  return (value) => {
    for (const [name, text] of Object.entries(value as object)) {
      if (Array.isArray(text)) throw invalid(name, 'is given more than once');
      if (!text.trim() || text.includes('\0')) throw invalid(name, 'must not be empty');
    }
    return check(fromText(schema, value));
  };
}

/** Fastify's own validator would drop unknown fields, turn null into 0 and round long numbers. */
export const validatorCompiler: FastifySchemaCompiler<TSchema> = ({ schema, httpPart = 'body' }) => {
  if (httpPart === 'headers') return () => true;
  const check = httpPart === 'body' ? bodyChecker(schema) : textChecker(schema, httpPart);
  return (value) => {
    try {
      return { value: check(value ?? {}) };
    } catch (error) {
      return { error: error as Error };
    }
  };
};

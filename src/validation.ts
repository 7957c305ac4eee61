import Type, { type Static, type TObject, type TProperties, type TSchema } from 'typebox';
import { Compile } from 'typebox/compile';
import type { TLocalizedValidationError } from 'typebox/error';
import { Problem } from './errors.js';

/** An object that refuses unknown fields. */
export const Closed = <P extends TProperties>(properties: P, options: object = {}): TObject<P> =>
  Type.Object(properties, { ...options, additionalProperties: false });

export const Choice = <const V extends readonly string[]>(values: V, options: object = {}) =>
  Type.Unsafe<V[number]>({ type: 'string', enum: values, ...options });

export const Dictionary = <S extends TSchema>(value: S, options: object = {}) =>
  Type.Unsafe<Record<string, Static<S>>>({ type: 'object', additionalProperties: value, ...options });

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The field of the same object that differs from an unknown one only in its letter case. */
function otherSpelling(schema: object, instancePath: string): string | undefined {
  const steps = instancePath.split('/').slice(1);
  const typed = steps.pop()?.toLowerCase();
  const within = (shape: Shape | undefined, step: string): Shape | undefined =>
    shape?.items ?? shape?.properties?.[step] ?? (shape?.additionalProperties as Shape | undefined);
  const owner = steps.reduce(within, schema as Shape | undefined);
  return Object.keys(owner?.properties ?? {}).find((name) => name.toLowerCase() === typed);
}

function describe(error: TLocalizedValidationError, schema: object, whole: string): string[] {
  const path = error.instancePath
    .replace(/\/(\d+)(?=\/|$)/g, '[$1]')
    .replaceAll('/', '.')
    .replace(/^\./, '');
  const field = path || whole;
  switch (error.keyword) {
    case 'additionalProperties':
      return []; // Each offending field has an error of its own.
    case 'boolean': {
      const meant = otherSpelling(schema, error.instancePath);
      return [`${field}: is unknown; ${meant ? `the letter case matters, so write ${meant}` : 'check its spelling'}`];
    }
    case 'required':
      return error.params.requiredProperties.map((name) => `${path && `${path}.`}${name}: is required`);
    case 'enum':
      return [`${field}: must be one of ${error.params.allowedValues.join(', ')}`];
    case 'minLength':
    case 'minItems':
      return [`${field}: ${error.params.limit === 1 ? 'must not be empty' : error.message}`];
    default:
      return [`${field}: ${error.message}`];
  }
}

/** Compiles a schema into a function that returns the value, or throws a 400 naming each wrong field. */
export function checker<S extends TSchema>(schema: S, whole: string): (value: unknown) => Static<S> {
  const validator = Compile(schema);
  return (value) => {
    if (validator.Check(value)) return value as Static<S>;
    const causes = validator.Errors(value).flatMap((error) => describe(error, schema, whole));
    throw new Problem(400, causes.join('; ') || `${whole}: holds unknown fields`);
  };
}

interface Shape {
  type?: unknown;
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
  items?: Shape;
}

const BOOLEANS: Record<string, boolean> = { true: true, yes: true, false: false, no: false };

/** Query strings and the configuration file hold only text; the schema says which of it is a number or a flag. */
export function fromText(schema: object, value: unknown): unknown {
  const { type, properties, additionalProperties, items }: Shape = schema;
  if (Array.isArray(value)) return items ? value.map((item) => fromText(items, item)) : value;
  if (isRecord(value)) {
    const rest = typeof additionalProperties === 'object' ? additionalProperties : {};
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, fromText(properties?.[key] ?? rest, item)]),
    );
  }
  if (typeof value !== 'string') return value;
  if ((type === 'number' || type === 'integer') && /^\s*-?\d*\.?\d+\s*$/.test(value)) return Number(value);
  return type === 'boolean' ? (BOOLEANS[value.toLowerCase()] ?? value) : value;
}

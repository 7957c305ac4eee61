import { readFileSync } from 'node:fs';
import { parseDocument } from 'yaml';
import { invalid, reasonOf } from '../errors.js';
import { checker, fromText, isRecord } from '../validation.js';
import { ConfigFile } from './schema.js';

export type Environment = Record<string, string | undefined>;

const checkFile = checker(ConfigFile, 'the file');

/** Runs after parsing, so that no character of a secret can be taken for YAML. */
function expand(value: unknown, path: string, env: Environment): unknown {
  if (Array.isArray(value)) return value.map((item, index) => expand(item, `${path}[${index}]`, env));
  if (isRecord(value)) {
    const entries = Object.entries(value).filter(([, item]) => item !== null);
    return Object.fromEntries(entries.map(([key, item]) => [key, expand(item, path ? `${path}.${key}` : key, env)]));
  }
  if (typeof value !== 'string') return value;
  return value.replace(/\$\{(\w+)\}/g, (_, name: string) => {
    const found = env[name];
    if (found === undefined) throw invalid(path, `the environment variable ${name} is not set`);
    return found;
  });
}

function readText(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw invalid(path, `cannot be read as UTF-8 text (${reasonOf(error)})`);
  }
}

export function readConfigFile(path: string, env: Environment): ConfigFile {
  // Every scalar stays text until the schema says otherwise: a password of 007 or a company NO means just that.
  const document = parseDocument(readText(path), { schema: 'failsafe', customTags: ['null'], merge: true });
  const [error] = [...document.errors, ...document.warnings];
  // The parser's own message quotes the line, which may hold a secret.
  if (error) throw invalid(path, `is not valid YAML: ${error.message.split('\n')[0]?.replace(/:$/, '')}`);
  return checkFile(fromText(ConfigFile, expand(document.toJS() ?? {}, '', env)));
}

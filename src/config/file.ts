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

/** Slips of an editor or of copying, which the YAML parser reports as something else. */
const SLIPS: [RegExp, string][] = [
  [/\r(?!\n)/, 'ends in CR alone. Save the file with LF or CRLF line ends'],
  [/^ *(```|~~~)/m, 'is a Markdown fence. Delete it, and the one that closes it'],
  [
    /^ *(?:- +)?(?:-|[\w.-]+(?:: *)?)?[\u00a0\u2007\u202f\u3000]/m,
    'has a no-break or full-width space where YAML needs a plain one. Type the spaces again',
  ],
];

function refuseSlips(path: string, text: string): void {
  for (const [pattern, cause] of SLIPS) {
    const at = text.search(pattern);
    if (at >= 0) throw invalid(path, `line ${text.slice(0, at).split('\n').length} ${cause}`);
  }
}

export function readConfigFile(path: string, env: Environment): ConfigFile {
  const text = readText(path);
  refuseSlips(path, text);
  // Every scalar stays text until the schema says otherwise: a password of 007 or a company NO means just that.
  const document = parseDocument(text, { schema: 'failsafe', customTags: ['null'], merge: true });
  const [error] = [...document.errors, ...document.warnings];
  // The parser's own message quotes the line, which may hold a secret.
  if (error) throw invalid(path, `is not valid YAML: ${error.message.split('\n')[0]?.replace(/:$/, '')}`);
  return checkFile(fromText(ConfigFile, expand(document.toJS() ?? {}, '', env)));
}

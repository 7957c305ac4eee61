import { Liquid, type Template } from 'liquidjs';
import { invalid, Problem, reasonOf } from '../../errors.js';
import { insertTemplate, readTemplate, type StoredTemplate, type TemplateSource } from '../../store/templates.js';
import { escapeHtml, oneLine, shorten } from '../../text.js';
import { SECOND } from '../../time.js';
import type { Needs } from '../core.js';

const MAX_RENDER_TIME = SECOND;
const MAX_RENDER_SIZE = 5 * 1024 * 1024;
const PARTS = ['subject', 'html', 'text'] as const;

export interface Rendered {
  subject: string;
  html?: string;
  text?: string;
}

function engine(isHtml: boolean): Liquid {
  const liquid = new Liquid({
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    ownPropertyOnly: true,
    outputEscape: isHtml ? 'escape' : undefined,
    templates: {}, // In place of the file system.
    memoryLimit: 4 * MAX_RENDER_SIZE,
  });
  for (const tag of ['include', 'render', 'layout']) delete liquid.tags[tag];
  if (isHtml) {
    // Habit makes people write these, and the result would be escaped a second time.
    const escaped = (value: unknown): string => escapeHtml(String(value ?? ''));
    liquid.registerFilter('escape', { raw: true, handler: escaped });
    liquid.registerFilter('newline_to_br', {
      raw: true,
      handler: (value: unknown) => escaped(value).replace(/\r?\n/g, '<br />\n'),
    });
  }
  return liquid;
}

const plain = engine(false);
const ENGINES = { subject: plain, text: plain, html: engine(true) };

export type Render = (data: Record<string, unknown>) => Rendered;

/** Parses a template once, for any number of messages. Throws a 400 that names the part and the line. */
export function compileTemplate(source: TemplateSource): Render {
  const failure = (part: string, error: unknown): Problem =>
    invalid(`template ${part}`, shorten(oneLine(reasonOf(error)), 300));
  const parsed = PARTS.flatMap((part): [(typeof PARTS)[number], Template[]][] => {
    try {
      return source[part] ? [[part, ENGINES[part].parse(source[part])]] : [];
    } catch (error) {
      throw failure(part, error);
    }
  });
  return (data) => {
    const rendered: Rendered = { subject: '' };
    const deadline = performance.now() + MAX_RENDER_TIME;
    let size = 0;
    for (const [part, template] of parsed) {
      const liquid = ENGINES[part];
      try {
        const text: string = liquid.renderSync(template, data, {
          renderLimit: Math.max(deadline - performance.now(), 1),
        });
        size += text.length > MAX_RENDER_SIZE ? text.length : Buffer.byteLength(text);
        if (size > MAX_RENDER_SIZE) throw new Error('the result is larger than the limit of 5 MB');
        rendered[part] = text;
      } catch (error) {
        if (performance.now() < deadline) throw failure(part, error);
        throw new Problem(400, `template ${part}: rendering took longer than the limit of 1 s`, { tooSlow: true });
      }
    }
    return { ...rendered, subject: oneLine(rendered.subject) };
  };
}

/** Adds a version, unless the text is that of the newest. */
export async function saveTemplate(
  { store }: Needs<'store'>,
  refnoTemplate: bigint,
  source: TemplateSource,
  by: string,
  now: number,
): Promise<StoredTemplate> {
  if (refnoTemplate === 0n) throw invalid('refnoTemplate', '0 means no template; choose another number');
  if (!source.html && !source.text) throw invalid('html', 'a template needs html, text or both');
  compileTemplate(source);
  return store.change(async (batch) => {
    const newest = await readTemplate(batch, refnoTemplate);
    if (newest && PARTS.every((part) => (newest[part] ?? '') === (source[part] ?? ''))) return newest;
    const template = {
      ...source,
      refnoTemplate: String(refnoTemplate),
      version: (newest?.version ?? 0) + 1,
      createdAt: now,
      createdBy: by,
    };
    insertTemplate(batch, template);
    return template;
  });
}

export async function findTemplate(
  { store }: Needs<'store'>,
  refnoTemplate: bigint,
  version?: number,
): Promise<StoredTemplate> {
  const template = await readTemplate(store.internal, refnoTemplate, version);
  if (!template)
    throw new Problem(404, `There is no template ${refnoTemplate}${version ? ` in version ${version}` : ''}`);
  return template;
}

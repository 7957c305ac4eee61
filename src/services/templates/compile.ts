// Turns a template, with the stored ones that it uses, into a function from data to mail.

import { LiquidError } from 'liquidjs';
import type { Config } from '../../config/config.js';
import { invalid, Problem, reasonOf, StoreUnavailable } from '../../errors.js';
import { overlay } from '../../mail/attachments.js';
import type { TemplateFile, TemplateSource } from '../../store/templates.js';
import { oneLine, shorten } from '../../text.js';
import { SECOND } from '../../time.js';
import { type Link, MAX_RENDER_SIZE, newEngine, type Surroundings } from './engine.js';
import { TimedQueue, TooSlow, timeBudget } from './time-limit.js';

/** Leaves the rest of the second for stopping, and for answering. */
const MAX_TIME = 0.9 * SECOND;
const MAX_LINKED = 50;
const renders = new TimedQueue(MAX_TIME);

const PARTS = ['subject', 'html', 'text'] as const;
type Part = (typeof PARTS)[number];

export interface Rendered {
  subject: string;
  html?: string;
  text?: string;
  /** Of the template, and of each other one that was rendered with it. */
  files: TemplateFile[];
}

/** A template that runs out of time would do so for a thousand messages, a second each. Those that share this fail with the first. */
export interface SharedLimit {
  exceeded?: boolean;
}

export interface Compiled {
  /** `now` is the time that "now" stands for. Throws a 400 that names the part, the line and the variable. */
  render(data: Record<string, unknown>, now: number, limit?: SharedLimit): Promise<Rendered>;
  /** The other templates that it uses, also through one another. */
  linked: Map<bigint, TemplateSource>;
}

export type Load = (refnoTemplate: bigint) => Promise<TemplateSource | undefined>;

function asProblem(part: Part, error: unknown): Problem {
  if (error instanceof TooSlow)
    return new Problem(400, `template ${part}: took longer than the limit of 1 s`, { tooSlow: true });
  const place = LiquidError.is(error) ? `, in ${shorten((error as LiquidError).token.getText(), 200)}` : '';
  return invalid(`template ${part}`, oneLine(shorten(reasonOf(error), 400) + place));
}

/** Parses one part, and the same part of every template that it leads to. */
async function compilePart(
  part: Part,
  source: string,
  surroundings: Omit<Surroundings, 'onParsed'>,
  load: (link: Link) => Promise<TemplateSource>,
  spend: <T>(work: () => T) => T,
) {
  const texts: Record<string, string> = Object.create(null);
  const found: Link[] = [];
  let isLinking = true;
  const liquid = newEngine(part === 'html', texts, {
    ...surroundings,
    onParsed: (link) => isLinking && found.push(link),
  });
  const parse = (text: string) => ({ parsed: spend(() => liquid.parse(text)), links: found.splice(0) });

  async function follow(links: Link[], path: bigint[]): Promise<void> {
    for (const link of links) {
      const { tag, refnoTemplate, spelling } = link;
      if (path.includes(refnoTemplate)) throw new Error(`template ${refnoTemplate} uses itself`);
      const text = (await load(link))[part];
      if (!text) throw new Error(`{% ${tag} ${spelling} %} needs a template that has its own ${part}`);
      if (tag === 'layout' && !/\bblock\b/.test(text))
        throw new Error(
          `template ${refnoTemplate} has no {% block %}{% endblock %}, which says where the content goes`,
        );
      if (spelling in texts) continue;
      await follow(parse(text).links, [...path, refnoTemplate]);
      texts[spelling] = text;
    }
  }

  const { parsed, links } = parse(source);
  await follow(links, []);
  isLinking = false;
  // As globals, the data also reaches the templates that this one renders.
  return (data: object): string => liquid.renderSync(parsed, data, { globals: data });
}

/** Parses a template once, for any number of messages. Throws a 400 that names the part and the line. */
export async function compileTemplate(
  { locale, timezone }: Pick<Config, 'locale' | 'timezone'>,
  source: TemplateSource,
  load: Load,
): Promise<Compiled> {
  const linked = new Map<bigint, TemplateSource>();
  /** Rendering never waits, so one of these serves every call. */
  const current = { now: 0, followed: new Set<bigint>() };
  const surroundings = {
    locale: source.locale ?? locale,
    timezone,
    now: () => current.now,
    onFollowed: ({ refnoTemplate }: Link) => current.followed.add(refnoTemplate),
  };
  const loadOnce = async ({ refnoTemplate }: Link): Promise<TemplateSource> => {
    const template = linked.get(refnoTemplate) ?? (await load(refnoTemplate));
    if (!template) throw new Error(`there is no template ${refnoTemplate}`);
    if (linked.set(refnoTemplate, template).size > MAX_LINKED)
      throw new Error(`it uses more than ${MAX_LINKED} others`);
    return template;
  };
  const spend = timeBudget(MAX_TIME);
  const parts: [Part, (data: object) => string][] = [];
  for (const part of PARTS) {
    try {
      if (source[part]) parts.push([part, await compilePart(part, source[part], surroundings, loadOnce, spend)]);
    } catch (error) {
      throw error instanceof StoreUnavailable ? error : asProblem(part, error);
    }
  }

  function renderParts(data: object, now: number, place: { part: Part }): Rendered {
    Object.assign(current, { now, followed: new Set() });
    const rendered: Omit<Rendered, 'files'> = { subject: '' };
    let size = 0;
    for (const [part, render] of parts) {
      place.part = part;
      const text = render(data);
      size += text.length > MAX_RENDER_SIZE ? text.length : Buffer.byteLength(text);
      if (size > MAX_RENDER_SIZE) throw new Error('the result is larger than the limit of 5 MB');
      rendered[part] = part === 'subject' ? oneLine(text) : text;
    }
    const owners = [source, ...[...current.followed].map((number) => linked.get(number))];
    const files = owners.reduce<TemplateFile[]>((own, outer) => overlay(outer?.files ?? [], own, (file) => file), []);
    return { ...rendered, files };
  }

  return {
    linked,
    async render(data, now, limit = {}) {
      const place = { part: 'subject' as Part };
      try {
        return await renders.run(() => {
          if (limit.exceeded) throw new TooSlow();
          return renderParts(data, now, place);
        });
      } catch (error) {
        limit.exceeded ||= error instanceof TooSlow;
        throw asProblem(place.part, error);
      }
    },
  };
}

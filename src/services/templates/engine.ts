// Liquid, set up for one part of one template.
import {
  type Context,
  defaultOperators,
  type Emitter,
  LayoutTag,
  Liquid,
  RenderTag,
  type Tag,
  type TagToken,
} from 'liquidjs';
import { dateFilters } from './date-filters.js';
import { NUMBER_OPERATORS, numberFilters } from './number-filters.js';
import { escaped, HTML_FILTERS, TEXT_FILTERS, TEXT_OPERATORS } from './text-filters.js';
import { textOf } from './values.js';

export const MAX_RENDER_SIZE = 5 * 1024 * 1024;

/** A tag that names another template. */
export interface Link {
  tag: 'layout' | 'render';
  refnoTemplate: bigint;
  /** The number as it is written in the tag, which is how Liquid looks it up. */
  spelling: string;
}

export interface Surroundings {
  locale: string;
  timezone: string;
  now(): number;
  /** Called as a link is parsed, and again each time that it is followed. */
  onParsed(link: Link): void;
  onFollowed(link: Link): void;
}

const OPERATORS = { ...defaultOperators, ...NUMBER_OPERATORS, ...TEXT_OPERATORS };

function linkIn({ name, args }: TagToken): Link | undefined {
  if (name === 'layout' && args.trim() === 'none') return undefined;
  const [spelling, , digits] = /^(["']?)(-?\d{1,19})\1(?=[\s,]|$)/.exec(args.trim()) ?? [];
  if (!spelling || !digits || BigInt.asIntN(64, BigInt(digits)) !== BigInt(digits))
    throw new Error(`${name} takes the number of a stored template, as in {% ${name} 900 %}`);
  return { tag: name as Link['tag'], refnoTemplate: BigInt(digits), spelling };
}

type TagClass = new (
  ...parts: ConstructorParameters<typeof RenderTag>
) => Tag & {
  render(context: Context, emitter: Emitter): Generator<unknown, unknown, unknown>;
};

const reporting = (Usual: TagClass, { onParsed, onFollowed }: Surroundings): TagClass =>
  class extends Usual {
    private readonly link?: Link;

    constructor(...parts: ConstructorParameters<TagClass>) {
      const link = linkIn(parts[0]);
      super(...parts);
      this.link = link;
      if (link) onParsed(link);
    }

    override *render(context: Context, emitter: Emitter): Generator<unknown, unknown, unknown> {
      if (this.link) onFollowed(this.link);
      return yield super.render(context, emitter);
    }
  };

/** `linked` holds the text of each link by its spelling, in place of the file system. It may be filled later. */
export function newEngine(isHtml: boolean, linked: Record<string, string>, surroundings: Surroundings): Liquid {
  const { locale, timezone, now } = surroundings;

  const liquid = new Liquid({
    strictVariables: true,
    strictFilters: true,
    lenientIf: true,
    ownPropertyOnly: true,
    outputEscape: isHtml ? escaped : textOf,
    operators: OPERATORS,
    locale,
    timezoneOffset: timezone,
    templates: linked,
    dynamicPartials: false,
    relativeReference: false,
    cache: true,
    memoryLimit: 4 * MAX_RENDER_SIZE,
  });
  delete liquid.tags.include;

  liquid.registerTag('layout', reporting(LayoutTag as TagClass, surroundings));
  liquid.registerTag('render', reporting(RenderTag as TagClass, surroundings));
  Object.assign(
    liquid.filters,
    TEXT_FILTERS,
    isHtml && HTML_FILTERS,
    numberFilters(locale),
    dateFilters(locale, timezone, now),
  );
  return liquid;
}

// Makes up data that a template can be rendered with, from the way that its parsed text uses each variable.
import {
  AssignTag,
  ForTag,
  LayoutTag,
  type Liquid,
  RenderTag,
  TablerowTag,
  type Template,
  type Token,
  TypeGuards,
  toValueSync,
  Value,
} from 'liquidjs';
import { invalid } from '../../errors.js';
import type { TemplateSource } from '../../store/templates.js';
import { iso, SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { dateFilters } from './date-filters.js';
import { newEngine } from './engine.js';
import { numberFilters } from './number-filters.js';
import { TooSlow, withinTime } from './time-limit.js';

/** What is known of one value. With neither fields, an item nor an example, it is text. */
interface Shape {
  fields: Map<string, Shape>;
  /** Set for a list. */
  item?: Shape;
  example?: string | number;
}

/** The names that the template binds itself. Any other name is a field of the data. */
type Scope = Map<string, Shape>;

const NUMBER_FILTERS = Object.keys(numberFilters('en'));
const DATE_FILTERS = Object.keys(dateFilters('en', 'UTC', Date.now));
/** These take a list and give a list of the same items. */
const LIST_FILTERS = ['where', 'reject', 'sort', 'sort_natural', 'reverse', 'uniq', 'compact', 'concat'];
const ITEM_FILTERS = ['first', 'last', 'find'];
const EXAMPLE_NUMBER = 2;

const unknown = (): Shape => ({ fields: new Map() });

function itemOf(list: Shape): Shape {
  list.item ??= unknown();
  return list.item;
}

function fieldOf(owner: Shape, name: string): Shape {
  const field = owner.fields.get(name) ?? unknown();
  owner.fields.set(name, field);
  return field;
}

function suggest(shape: Shape | undefined, example: string | number): void {
  if (shape) shape.example ??= example;
}

/** Follows the variables of one part of a template, and adds what it learns to `data`. */
class UsageReader {
  constructor(
    private readonly data: Shape,
    private readonly liquid: Liquid,
    private readonly linkedText: (refnoTemplate: bigint) => string,
    private readonly today: string,
  ) {}

  readText(text: string, scope: Scope): void {
    for (const node of this.liquid.parse(text)) this.readNode(node, scope);
  }

  private readNode(node: Template, scope: Scope): void {
    const [first = unknown()] = [...(node.arguments?.() ?? [])].map((argument) => this.read(argument, scope));
    for (const { content } of node.localScope?.() ?? [])
      scope.set(content, node instanceof AssignTag ? first : unknown());

    const outer = [...(node.blockScope?.() ?? [])].map((name) => ({ name, shape: scope.get(name) }));
    for (const { name } of outer) scope.set(name, unknown());
    if (node instanceof ForTag || node instanceof TablerowTag) scope.set(node.variable, itemOf(first));
    for (const child of node.children ? toValueSync(node.children(false, true)) : []) this.readNode(child, scope);
    for (const { name, shape } of outer) {
      if (shape) scope.set(name, shape);
      else scope.delete(name);
    }
    if (node instanceof RenderTag || node instanceof LayoutTag) this.readLinked(node, scope);
  }

  private readLinked(tag: RenderTag | LayoutTag, scope: Scope): void {
    const [, number, binding] = /^["']?(-?\d+)["']?\s*(for\b)?/.exec(tag.token.args.trim()) ?? [];
    if (!number) return;
    const inner: Scope = new Map(tag instanceof LayoutTag ? scope : [['forloop', unknown()]]);
    for (const given of tag.partialScope()?.scope ?? []) {
      if (typeof given !== 'string') {
        const shape = this.read(given[1], scope);
        inner.set(given[0], binding ? itemOf(shape) : shape);
      } else inner.set(given, unknown());
    }
    // A named argument is another name for the caller's value.
    for (const [, name = '', value = ''] of tag.token.args.matchAll(/([^\s,:]+)\s*:\s*("[^"]*"|'[^']*'|[^\s,]+)/g))
      if (inner.has(name)) inner.set(name, this.read(new Value(value, this.liquid), scope));
    this.readText(this.linkedText(BigInt(number)), inner);
  }

  private read(value: Value | Token, scope: Scope): Shape {
    if (value instanceof Value) {
      const initial = this.readExpression(value.initial.postfix, scope);
      return value.filters.reduce((input, filter) => this.readFilter(input, filter, scope), initial);
    }
    if (TypeGuards.isFilteredValueToken(value)) return this.read(new Value(value, this.liquid), scope);
    if (TypeGuards.isPropertyAccessToken(value)) return this.readPath(value.props, scope);
    if (TypeGuards.isRangeToken(value))
      for (const end of [value.lhs, value.rhs]) suggest(this.read(end, scope), EXAMPLE_NUMBER);
    return unknown();
  }

  private readExpression(postfix: Token[], scope: Scope): Shape {
    const operands: Shape[] = [];
    for (const token of postfix) {
      if (TypeGuards.isOperatorToken(token)) {
        const sides = operands.splice(token.operator === 'not' ? -1 : -2);
        if (/[<>]/.test(token.operator)) for (const side of sides) suggest(side, EXAMPLE_NUMBER);
      }
      operands.push(this.read(token, scope));
    }
    return operands[0] ?? unknown();
  }

  private readPath(steps: Token[], scope: Scope): Shape {
    return steps.reduce((owner, step, depth) => {
      if (TypeGuards.isNumberToken(step)) return itemOf(owner);
      if (!TypeGuards.isWordToken(step) && !TypeGuards.isQuotedToken(step)) {
        suggest(this.read(step, scope), 0);
        return itemOf(owner);
      }
      const name = step.content;
      if (!depth) return scope.get(name) ?? fieldOf(owner, name);
      return name === 'first' || name === 'last' ? itemOf(owner) : fieldOf(owner, name);
    }, this.data);
  }

  /** Notes what a filter needs of its input and its arguments. Returns the shape of its result. */
  private readFilter(input: Shape, { name, args }: Value['filters'][number], scope: Scope): Shape {
    const tokens = args.flatMap((argument) => (Array.isArray(argument) ? (argument[1] ?? []) : argument));
    const [argument] = tokens.map((token) => this.read(token, scope));
    const path = TypeGuards.isQuotedToken(tokens[0]) ? tokens[0].content.split('.') : [];
    const namedField = (): Shape => path.reduce(fieldOf, itemOf(input));

    if (name === 'default') return input;
    if (name === 'map') return { ...unknown(), item: namedField() };
    if (LIST_FILTERS.includes(name) || ITEM_FILTERS.includes(name)) {
      const field = namedField();
      // So that the one item is among those that are picked.
      if (name !== 'reject' && TypeGuards.isQuotedToken(tokens[1])) suggest(field, tokens[1].content);
      return ITEM_FILTERS.includes(name) ? itemOf(input) : input;
    }
    if (name === 'group_by') {
      const fields = new Map(Object.entries({ name: namedField(), items: input }));
      return { ...unknown(), item: { fields } };
    }
    if (name === 'join') itemOf(input);
    else if (name === 'sum') suggest(namedField(), EXAMPLE_NUMBER);
    else if (DATE_FILTERS.includes(name)) suggest(input, this.today);
    else if (NUMBER_FILTERS.includes(name)) {
      suggest(input, EXAMPLE_NUMBER);
      suggest(argument, name === 'money' ? 'EUR' : EXAMPLE_NUMBER);
    }
    return unknown();
  }
}

/** An item can be made to hold its own list, which would never end. */
const MAX_DEPTH = 12;

function exampleOf({ fields, item, example }: Shape, name: string, depth = 0): unknown {
  if (depth > MAX_DEPTH) return [];
  if (item) return [exampleOf(item, name, depth + 1)];
  // Liquid gives the size of a text, so that name alone does not make an object.
  const isObject = fields.size > (depth && fields.has('size') && !fields.get('size')?.fields.size ? 1 : 0);
  if (!isObject && depth) return example ?? `[${name}]`;
  return Object.fromEntries([...fields].map(([field, shape]) => [field, exampleOf(shape, field, depth + 1)]));
}

/** `linked` holds the templates that the source uses. All of them must have compiled. */
export function sampleData(
  { config: { locale, timezone } }: Needs<'config'>,
  source: TemplateSource,
  linked: Map<bigint, TemplateSource>,
  now: number,
): Record<string, unknown> {
  const data = unknown();
  const liquid = newEngine(false, {}, { locale, timezone, now: () => now, onParsed() {}, onFollowed() {} });
  try {
    return withinTime(SECOND, () => {
      for (const part of ['subject', 'html', 'text'] as const) {
        const linkedText = (number: bigint): string => linked.get(number)?.[part] ?? '';
        new UsageReader(data, liquid, linkedText, iso(now).slice(0, 10)).readText(source[part] ?? '', new Map());
      }
      return exampleOf(data, 'data') as Record<string, unknown>;
    });
  } catch (error) {
    throw error instanceof TooSlow ? invalid('template', 'took longer than the limit of 1 s') : error;
  }
}

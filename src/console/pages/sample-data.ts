type Sample = { [name: string]: Sample | Sample[] | string };

const USES = /\{%-?\s*for\s+(\w+)\s+in\s+([a-z_][\w.]*)|\{\{-?\s*([a-z_][\w.]*)/gi;

// Without a prototype, a variable may have any name.
const blank = (): Sample => Object.create(null);

/**
 * Data for each variable that a template prints or loops over, so that its preview starts with a result and not with
 * "undefined variable". It is a first guess for the operator to edit.
 */
export function sampleData(liquid: string): Sample {
  const data = blank();
  const loopItems = new Map([['forloop', blank()]]);

  function define(variable: string, value?: Sample[]): Sample[string] | undefined {
    const names = variable.split('.');
    const item = loopItems.get(names[0] ?? '');
    if (item) names.shift();
    const last = names.pop();
    let parent = item ?? data;
    for (const name of names) {
      parent[name] ??= blank();
      const child = parent[name];
      if (typeof child === 'string' || Array.isArray(child)) return undefined;
      parent = child;
    }
    if (!last) return undefined;
    parent[last] ??= value ?? `[${last}]`;
    return parent[last];
  }

  for (const [, itemName = '', list, printed = ''] of liquid.matchAll(USES)) {
    const defined = list ? define(list, [blank()]) : define(printed);
    if (list) loopItems.set(itemName, (Array.isArray(defined) && defined[0]) || blank());
  }
  return data;
}

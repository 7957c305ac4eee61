/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) cached(groups, keyOf(item), (): Item[] => []).push(item);
  return groups;
}

export function cached<Key, Value>(
  cache: { has(key: Key): boolean; get(key: Key): Value | undefined; set(key: Key, value: Value): void },
  key: Key,
  load: () => Value,
): Value {
  if (!cache.has(key)) cache.set(key, load());
  return cache.get(key) as Value;
}

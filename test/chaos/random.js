import { createHash } from 'node:crypto';

/** A repeatable stream of choices. Each name has its own, so that one part's timing does not shift another's draws. */
export function randomOf(seed, name) {
  let draws = 0;
  const next = () => createHash('sha1').update(`${seed} ${name} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(next() * (most - least + 1));
  return {
    between,
    chance: (share) => next() < share,
    pick: (items) => items[between(0, items.length - 1)],
    shuffled: (items) =>
      items
        .map((item) => ({ item, place: next() }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}

import { Command, InvalidArgumentError } from 'commander';
import { CONTENDERS } from './contenders/index.js';
import { WORKLOADS } from './workloads/index.js';

function wholeNumber(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

/** A list of names with commas between. They run in the order of `known`. */
function namesFlag(flag, known) {
  const all = Object.keys(known);
  const parse = (text) => {
    const given = text.split(',');
    if (given.some((name) => !all.includes(name))) throw new InvalidArgumentError(`Choose from ${all.join(', ')}.`);
    return all.filter((name) => given.includes(name));
  };
  return [`${flag} <names>`, 'which to run, with commas between', parse, all];
}

export function readOptions() {
  const { nodeFlag, ...options } = new Command('npm run bench --')
    .description('Measures the built product and its peers. The report goes to stdout, and progress to stderr.')
    .option(...namesFlag('-w, --workloads', WORKLOADS))
    .option(...namesFlag('-c, --contenders', CONTENDERS))
    .option(
      '-n, --count <messages>',
      'messages a round in single and batch; the others take a share',
      wholeNumber,
      12_000,
    )
    .option('-r, --rounds <rounds>', 'measured rounds', wholeNumber, 3)
    .option('--rows <rows>', 'rows in the large databases', wholeNumber, 1_000_000)
    .option('--seed <seed>', 'decides sizes, languages and contents', wholeNumber, 2027)
    .option(
      '--node-flag <flag>',
      "for the product's node, such as --cpu-prof; repeatable",
      (flag, all) => [...all, flag],
      [],
    )
    .parse()
    .opts();
  return { ...options, nodeFlags: nodeFlag };
}

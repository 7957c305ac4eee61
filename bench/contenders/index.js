import { startPostfix } from './postfix.js';
import { startProduct } from './product.js';
import { startUsual } from './usual.js';

const product = (title, onBullmq) => ({
  title,
  isProduct: true,
  start: (sink, settings) => startProduct(sink, { ...settings, onBullmq }),
});

export const CONTENDERS = {
  bullmq: product('Outbox on BullMQ', true),
  'in-process': product('Outbox in-process', false),
  usual: { title: 'Usual stack', start: startUsual },
  postfix: { title: 'Postfix', start: startPostfix },
};

export const isProduct = (name) => Boolean(CONTENDERS[name].isProduct);

/** Starts the chosen contenders, each with a mail server of its own. */
export async function startContenders(options, startSink, { withPostfix = false, withUsual = true } = {}) {
  const started = [];
  for (const name of options.contenders) {
    if ((name === 'postfix' && !withPostfix) || (name === 'usual' && !withUsual)) continue;
    started.push({ name, ...(await CONTENDERS[name].start(await startSink(), options)) });
  }
  return started;
}

/** For work that has no peer: the product, on the first runner chosen. */
export function startAlone(sink, options, settings) {
  return CONTENDERS[options.contenders.find(isProduct) ?? 'bullmq'].start(sink, { ...options, ...settings });
}

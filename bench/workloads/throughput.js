import { startContenders } from '../contenders/index.js';
import { CONTENTS, makeMessages } from '../support/mail.js';
import { deliver, interleave, median, progress, shareOf } from '../support/measure.js';
import { countingSink, distantSink, tlsSink } from '../support/sinks.js';

const WARM_UP = 0.4;

/** `rows` names the figures to report, `delivered` or `accepted`; `goal` is the least ratio to the best peer. */
function race({ rows, goal = 1, share = 1, sink = countingSink, content, withPostfix, withUsual, ...manner }) {
  return async (options) => {
    const contenders = await startContenders(options, sink, { withPostfix, withUsual });
    const results = await interleave(contenders, options.rounds, async (contender, { label, isWarmUp }) => {
      const count = shareOf(options, isWarmUp ? share * WARM_UP : share);
      const rates = await deliver(contender, makeMessages({ seed: options.seed, label, count, content }), manner);
      const figures = Object.keys(rows).map((figure) => `${rates[figure].toFixed(1)} ${figure}`);
      progress(`${label}, ${contender.name}: ${figures.join(' and ')} a second`);
      return rates;
    });
    return Object.entries(rows).map(([figure, work]) => ({
      work: `${work} (${shareOf(options, share).toLocaleString('en')} a round)`,
      goal: { atLeast: goal },
      figures: Object.fromEntries(
        contenders.map(({ name }, index) => [name, median(results[index].map((rates) => rates[figure]))]),
      ),
    }));
  };
}

const delivered = (what) => ({ delivered: `Delivered a second, ${what}` });

export const THROUGHPUT = {
  single: race({
    rows: delivered('one a request'),
    goal: 2,
    withPostfix: true,
  }),
  batch: race({ rows: delivered('in batches'), goal: 2.5, way: 'batch' }),
  accept: race({
    rows: { accepted: 'Accepted a second, one a request, with the mail server stalled' },
    share: 0.4,
    stalled: true,
    withPostfix: true,
  }),
  smtp: race({ rows: delivered('SMTP in to SMTP out'), goal: 2, way: 'smtp', withPostfix: true, withUsual: false }),
  template: race({ rows: delivered('from a template'), share: 0.2, content: CONTENTS.template }),
  'long-body': race({ rows: delivered('a 200 KB body'), share: 0.02, content: CONTENTS.long }),
  attachment: race({ rows: delivered('a 5 MB attachment'), share: 0.002, content: CONTENTS.attachment }),
  tls: race({ rows: delivered('over STARTTLS'), share: 0.2, sink: tlsSink }),
  distant: race({ rows: delivered('to a server 20 ms away'), share: 0.04, sink: () => distantSink(20) }),
  direct: race({ rows: delivered('direct rows'), share: 0.4, way: 'direct', clients: 1 }),
};

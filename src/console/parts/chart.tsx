import type { Hour } from '../client/types.js';
import { clock, number } from '../format.js';

/** The next even number of one or two figures followed by zeros, so that the middle line is round too. */
function ceiling(highest: number): number {
  const step = 2 * 10 ** Math.max(Math.floor(Math.log10(highest / 2)), 0);
  return Math.max(Math.ceil(highest / step), 1) * step;
}

export function ActivityChart({ hours }: { hours: Hour[] }) {
  const top = ceiling(Math.max(...hours.map(({ sent, failed }) => sent + failed)));
  const sum = (kind: 'sent' | 'failed'): string => number(hours.reduce((total, hour) => total + hour[kind], 0));
  const bar = (tone: string, value: number) =>
    value > 0 && <span class={tone} style={{ height: `${(100 * value) / top}%` }} />;
  return (
    <figure class="chart">
      <figcaption>
        <span class="sent">{sum('sent')} sent</span>
        <span class="failed">{sum('failed')} failed</span>
      </figcaption>
      <div class="scale" aria-hidden="true">
        <span>{number(top)}</span>
        <span>{number(top / 2)}</span>
        <span>0</span>
      </div>
      <ol>
        {hours.map(({ from, sent, failed }, index) => {
          const label = `${clock(from)}: ${number(sent)} sent, ${number(failed)} failed`;
          return (
            <li key={from} title={label} aria-label={label}>
              {bar('failed', failed)}
              {bar('sent', sent)}
              {index % 4 === 1 && <small aria-hidden="true">{clock(from)}</small>}
            </li>
          );
        })}
      </ol>
    </figure>
  );
}

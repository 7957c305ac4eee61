import { setTimeout as sleep } from 'node:timers/promises';
import { SetupError } from '../errors.js';
import type { Status } from '../services/queries/status.js';
import type { showMessage } from '../services/queries/views.js';
import { call, readClock, request } from './client.js';
import { print, printJson, table } from './output.js';

type Message = Awaited<ReturnType<typeof showMessage>>;

export interface StatusOptions {
  json?: boolean;
  wait?: boolean;
  refno?: string;
  refnoGroup?: string;
  refnoTemplate?: string;
  prx?: string;
  firma?: string;
}

const WORDS = { Y: 'sent', N: 'queued', R: 'sending', F: 'retrying', D: 'dead', H: 'held', X: 'cancelled' } as const;
const WELL = ['sent', 'captured', 'redirected', 'waiting', 'sending', 'scheduled'];

const exitCode = ({ diagnosis }: Pick<Status, 'diagnosis'>): number => (WELL.includes(diagnosis.code) ? 0 : 1);
const advice = ({ diagnosis }: Pick<Status, 'diagnosis'>): string =>
  `${diagnosis.summary}\nNext step: ${diagnosis.nextStep}`;

function progress({ total, counts }: Status): string {
  const ended = counts.Y + counts.D + counts.X;
  const bar = '#'.repeat(total ? Math.floor((20 * ended) / total) : 0).padEnd(20, '.');
  const parts = Object.entries(WORDS).flatMap(([state, word]) =>
    counts[state as keyof typeof WORDS] ? [`${counts[state as keyof typeof WORDS]} ${word}`] : [],
  );
  return `[${bar}] ${ended}/${total}  ${parts.join(', ')}`.trimEnd();
}

/** Held mail does not move by itself, so there is no sense in waiting for it. */
const isMoving = ({ counts }: Status): boolean => counts.N + counts.R + counts.F > 0;

async function byReference({ json, wait, ...query }: StatusOptions): Promise<number> {
  let { value: status, etag } = (await request<Status>('/v1/status', { query })) as { value: Status; etag?: string };
  while (wait && isMoving(status)) {
    const { code } = status.diagnosis;
    if (!json)
      process.stderr.write(
        process.stderr.isTTY ? `\r${progress(status)} (${code})\x1b[K` : `${progress(status)} (${code})\n`,
      );
    await sleep(250);
    const answer = await request<Status>('/v1/status', { query: { ...query, wait: '30' }, etag });
    status = answer.value ?? status;
    etag = answer.etag;
  }
  if (wait && !json && process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  if (json) printJson(status);
  else print(`${progress(status)}\n${advice(status)}`);
  return exitCode(status);
}

async function byId(id: string, { json, wait }: StatusOptions): Promise<number> {
  const read = (): Promise<Message> => call(`/v1/messages/${encodeURIComponent(id)}`);
  let message = await read();
  while (wait && 'NRF'.includes(message.state)) message = await sleep(250).then(read);
  if (json) printJson(message);
  else {
    const { state, status, subject, refno, account, createdAt, recipients, history } = message;
    const clock = await readClock();
    const blocks = [
      table([
        ['Message', message.id],
        ['State', `${state} (${status})`],
        ['Subject', subject],
        ['REFNO', refno],
        ['Account', account],
        ['Created', clock(createdAt)],
      ]),
      advice(message),
      table([['Recipient', 'Status', 'Reply'], ...recipients.map((fate) => [fate.address, fate.status, fate.reply])]),
      history.length
        ? table([
            ['When', 'Event', 'By', 'Detail'],
            ...history.map((entry) => [clock(entry.at), entry.event, entry.actor ?? entry.account, entry.detail]),
          ])
        : '',
    ];
    print(blocks.filter(Boolean).join('\n\n'));
  }
  return exitCode(message);
}

export function status(id: string | undefined, options: StatusOptions): Promise<number> {
  const byAnyReference = [options.refno, options.refnoGroup, options.refnoTemplate].some(
    (reference) => reference !== undefined,
  );
  if (Boolean(id) === byAnyReference)
    throw new SetupError('Give either a message id, or --refno, --refno-group or --refno-template.');
  return id ? byId(id, options) : byReference(options);
}

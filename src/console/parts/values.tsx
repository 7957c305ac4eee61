import type { ComponentChildren } from 'preact';
import { CAPTURED, REDIRECTED } from '../../domain/recipients.js';
import type { MessageSummary, Run, State } from '../client/types.js';
import { dateTime } from '../format.js';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

export const STATES: Record<State, { label: string; tone: Tone }> = {
  N: { label: 'Queued', tone: 'info' },
  R: { label: 'Sending', tone: 'info' },
  F: { label: 'Retrying', tone: 'warn' },
  H: { label: 'Held', tone: 'warn' },
  D: { label: 'Dead', tone: 'bad' },
  Y: { label: 'Sent', tone: 'good' },
  X: { label: 'Cancelled', tone: 'plain' },
};

export const Badge = ({ tone, children }: { tone: Tone; children: ComponentChildren }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const missedSomeone = ({ diagnosis: { code } }: MessageSummary): boolean =>
  code === 'bounced' || code === 'partly_refused';

/** It counts as sent, but went to a file or to the redirectTo address. */
export const wasDiverted = ({ diagnosis: { code } }: MessageSummary): boolean =>
  code === 'captured' || code === 'redirected';

/** Where one copy went in place of its recipient. The reply tells, even after a requeue has changed the diagnosis. */
export function diversionIn(text: string | null): 'Captured' | 'Redirected' | undefined {
  if (text?.startsWith(CAPTURED)) return 'Captured';
  return text?.startsWith(REDIRECTED) ? 'Redirected' : undefined;
}

export const isOnItsWay = ({ state }: MessageSummary): boolean => 'NRF'.includes(state);

/** A message's state, except that it is called sent only if it went to everyone, and cancelled only if to nobody. */
function fateOf(message: MessageSummary): { label: string; tone: Tone } {
  const { code } = message.diagnosis;
  if (message.state === 'X' && message.partial) return { label: 'Cancelled, partly sent', tone: 'warn' };
  if (missedSomeone(message)) return { label: code === 'bounced' ? 'Bounced' : 'Partly sent', tone: 'warn' };
  if (code === 'captured') return { label: 'Captured', tone: 'info' };
  if (code === 'redirected') return { label: 'Redirected', tone: 'info' };
  return STATES[message.state];
}

/** A failure that someone has dealt with is no longer an alarm, here as in the monitors. */
export function standingOf(message: MessageSummary): { label: string; tone: Tone } {
  const { label, tone } = fateOf(message);
  return message.acknowledged && tone !== 'good' ? { label: `${label}, acknowledged`, tone: 'plain' } : { label, tone };
}

export function StateBadge({ message }: { message: MessageSummary }) {
  const { label, tone } = standingOf(message);
  return <Badge tone={tone}>{label}</Badge>;
}

export function RunBadge({ run: { status } }: { run: Run }) {
  if (!status) return <Badge tone="info">Running</Badge>;
  return status === 'OK' ? <Badge tone="good">OK</Badge> : <Badge tone="bad">Failed</Badge>;
}

export const Switched = ({ on }: { on: boolean }) => <Badge tone={on ? 'good' : 'plain'}>{on ? 'On' : 'Off'}</Badge>;

export const time = (iso: string | null | undefined) =>
  iso && (
    <time dateTime={iso} title={iso}>
      {dateTime(iso)}
    </time>
  );

/** A server's own words. */
export const reply = (text: string | null | undefined) => text && <samp>{text}</samp>;

/** Names and values, without those that have no value. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of).map(
      ([name, value]) =>
        Boolean(value) && (
          <div key={name} class="fact">
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

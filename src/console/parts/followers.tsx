// An action that only begins something is no success yet. These follow the mail or the run until it has a result.
import type { ComponentChildren } from 'preact';
import { path, withQuery } from '../client/api.js';
import type { Message, Page, Run } from '../client/types.js';
import { useLoad } from '../client/use-load.js';
import { links } from '../route.js';
import { Failure, Notice } from './feedback.js';
import { isOnItsWay, reply, StateBadge, standingOf, type Tone } from './values.js';

const useMail = (id: number, refreshMs: number) =>
  useLoad<Message>(path`v1/messages/${id}`, {
    refreshMs: (mail) => (!mail || isOnItsWay(mail) ? refreshMs : undefined),
  });

const mailLink = (id: number) => (
  <a class="whole" href={links.message(id)}>
    Message {id}
  </a>
);

/** A link to a message, with its state. */
export function MailState({ id }: { id: number }) {
  const { data: mail } = useMail(id, 5000);
  return (
    <>
      {mailLink(id)} {mail && <StateBadge message={mail} />}
    </>
  );
}

interface MailProps {
  id: number;
  /** Another part of the same action has failed. */
  hasFailed?: boolean;
  children?: ComponentChildren;
}

export function MailOutcome({ id, hasFailed, children }: MailProps) {
  const { data: mail, error } = useMail(id, 1000);
  const tone: Tone = error ? 'warn' : mail ? standingOf(mail).tone : 'info';
  return (
    <Notice tone={hasFailed ? 'bad' : tone}>
      {children} {mailLink(id)}: {error?.message ?? mail?.diagnosis.summary ?? 'It is queued.'}{' '}
      {mail && tone !== 'good' && reply(mail.lastError)}
    </Notice>
  );
}

export function RunOutcome({ run: { id, method }, hasReport }: { run: Run; hasReport: boolean }) {
  // The list is newest first, so this cursor begins it at the run.
  const url = withQuery('v1/runs', { method, cursor: String(id + 1), limit: '1' });
  const { data, error } = useLoad<Page<Run>>(url, { refreshMs: (page) => (page?.items[0]?.status ? undefined : 1000) });
  if (error) return <Failure error={error} />;
  const { status, error: cause, startedAt } = data?.items[0] ?? {};
  const link = <a href={links.runs({ method })}>Run {id}</a>;
  if (!status) return <Notice tone="info">{link} has begun, and has no result yet.</Notice>;
  // A run does not say which messages it made, so their fate is unknown here.
  if (status === 'OK' && hasReport)
    return (
      <Notice tone="info">
        {link} ended without an error. That does not mean that its report was sent.{' '}
        <a href={links.search({ since: startedAt })}>See the mail since the run began</a>.
      </Notice>
    );
  if (status === 'OK') return <Notice tone="good">{link} ended without an error.</Notice>;
  return (
    <Notice tone="bad">
      {link} failed. {reply(cause)}
    </Notice>
  );
}

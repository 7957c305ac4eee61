import { SUPPRESSED } from '../../domain/recipients.js';
import { ApiError, get, path } from '../client/api.js';
import { describeReach, useMe, useRights } from '../client/rights.js';
import { noteSeen } from '../client/seen-messages.js';
import type { Message } from '../client/types.js';
import { useAnswer } from '../client/use-load.js';
import { words } from '../format.js';
import { Empty, Loaded } from '../parts/feedback.js';
import { MailState } from '../parts/followers.js';
import { Card, Page } from '../parts/page.js';
import { Table } from '../parts/table.js';
import {
  Badge,
  diversionIn,
  Facts,
  isOnItsWay,
  reply,
  StateBadge,
  standingOf,
  type Tone,
  time,
} from '../parts/values.js';
import { links } from '../route.js';
import { MessageActions, whoHasIt } from './message-actions.js';
import { MessageContent } from './message-content.js';

type Happening = Message['history'][number]['event'] | Message['recipients'][number]['status'];

const TONES: Record<Happening, Tone> = {
  pending: 'plain',
  sent: 'good',
  marked_sent: 'good',
  delivered: 'good',
  failed: 'warn',
  lease_expired: 'warn',
  held: 'warn',
  dead: 'bad',
  refused: 'bad',
  bounced: 'bad',
  requeued: 'info',
  cancelled: 'plain',
  acknowledged: 'plain',
  resent: 'info',
  unsubscribed: 'plain',
  erased: 'plain',
};

const badge = (happening: Happening) => <Badge tone={TONES[happening]}>{words(happening)}</Badge>;

function EventBadge({ entry: { event, detail } }: { entry: Message['history'][number] }) {
  const diversion = event === 'sent' && diversionIn(detail);
  return diversion ? <Badge tone="info">{diversion}</Badge> : badge(event);
}

function RecipientStatus({ recipient, message }: { recipient: Message['recipients'][number]; message: Message }) {
  const { status } = recipient;
  const isUnsent = status === 'pending' ? !isOnItsWay(message) : status === 'sent' && diversionIn(recipient.reply);
  return isUnsent ? <Badge tone="plain">Not sent</Badge> : badge(status);
}

function Diagnosis({ message, onChanged }: { message: Message; onChanged(): void }) {
  const { diagnosis, lastError, state, partial, possibleDuplicate, archived, erased, acknowledged, resentAs } = message;
  const served = standingOf(message).tone !== 'good' && whoHasIt(message);
  return (
    <section class={`verdict ${standingOf(message).tone}`} aria-label="Diagnosis">
      <div class="stack" aria-live="polite">
        <div class="buttons">
          <StateBadge message={message} />
          {erased && <Badge tone="plain">Erased</Badge>}
          {archived && <Badge tone="plain">Archived</Badge>}
        </div>
        <h2>{diagnosis.summary}</h2>
        {(state !== 'Y' || partial) && reply(lastError)}
        {served && <p>It has gone to {served}.</p>}
        {resentAs.map((id) => (
          <p key={id}>
            Sent again as <MailState id={id} />
          </p>
        ))}
        {!(acknowledged && resentAs.length) && <p>{diagnosis.nextStep}</p>}
        {possibleDuplicate && <p>An attempt ended without an answer, so a copy may have gone twice.</p>}
      </div>
      <MessageActions message={message} onChanged={onChanged} />
    </section>
  );
}

function Details({ message }: { message: Message }) {
  const reference = (name: 'refno' | 'refnoGroup' | 'refnoTemplate') =>
    message[name] !== '0' && <a href={links.search({ [name]: message[name] })}>{message[name]}</a>;
  const diversion = message.recipients.map((recipient) => diversionIn(recipient.reply)).find(Boolean);
  return (
    <Facts
      of={{
        REFNO: reference('refno'),
        Mailing: reference('refnoGroup'),
        Template: reference('refnoTemplate'),
        List: message.list,
        'Copy of': message.resendOf !== null && (
          <a href={links.message(message.resendOf)}>Message {message.resendOf}</a>
        ),
        Company: message.firma,
        Branch: message.oddzial,
        'Cost centre': message.mpk,
        PRX: message.prx,
        Role: message.rolasys,
        'Document date': message.ddowod,
        Login: message.login && `${message.login}${message.sendAsUser ? ' (sent in their name)' : ''}`,
        Account: message.account,
        Priority: words(message.priority),
        Attempts: String(message.repeat),
        Written: time(message.createdAt),
        'Not before': time(message.sendAt),
        'Next attempt': time(message.nextAttemptAt),
        Expires: time(message.expiresAt),
        [diversion ?? 'Sent']: time(message.sentAt),
        'Message-ID': message.messageId,
      }}
    />
  );
}

const refreshMs = (message?: Message): number =>
  message && ['waiting', 'sending', 'retrying'].includes(message.diagnosis.code) ? 1000 : 10_000;

async function read(id: string, signal: AbortSignal): Promise<Message> {
  // The API would refuse other text in its own terms, or take it for another route, such as `export`.
  if (!/^-?\d+$/.test(id) || !Number.isSafeInteger(Number(id)))
    throw new ApiError(404, `"${id}" is not a message's number. Check the link, or search for the message`);
  return noteSeen(await get<Message>(path`v1/messages/${id}`, { signal }));
}

export function MessagePage({ id }: { id: string }) {
  const load = useAnswer(id, (signal) => read(id, signal), { refreshMs });
  const { seesService } = useRights();
  const reach = describeReach(useMe());
  const subject = load.data?.subject;
  return (
    <Page title={subject || `Message ${id}`} lead={load.data ? subject && `Message ${id}` : load.error && reach}>
      <Loaded load={load}>
        {(message) => (
          <>
            <Diagnosis message={message} onChanged={load.reload} />
            <div class="columns">
              <div class="stack">
                <Card title="Recipients">
                  <Table
                    label="Recipients"
                    rows={message.recipients}
                    empty={<Empty title="No recipients" />}
                    columns={{
                      Address: ({ address }) => address,
                      Status: (recipient) => <RecipientStatus recipient={recipient} message={message} />,
                      Reply: ({ address, reply: text }) => (
                        <>
                          {reply(text)}
                          {seesService && text?.startsWith(SUPPRESSED) && (
                            <small>
                              <a href={links.suppressions({ address })}>See the suppression</a>
                            </small>
                          )}
                        </>
                      ),
                    }}
                  />
                </Card>
                <Card title="History">
                  <Table
                    label="History"
                    rows={message.history}
                    empty={<Empty title="No attempt on record" />}
                    columns={{
                      When: ({ at }) => time(at),
                      Event: (entry) => <EventBadge entry={entry} />,
                      By: ({ actor, account }) => actor ?? account,
                      Detail: ({ detail }) => reply(detail),
                    }}
                  />
                </Card>
                <MessageContent message={message} />
              </div>
              <Card title="Details">
                <Details message={message} />
              </Card>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

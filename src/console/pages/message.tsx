import { path } from '../client/api.js';
import type { Message } from '../client/types.js';
import { useLoad } from '../client/use-load.js';
import { size, words } from '../format.js';
import { Empty, Loaded } from '../parts/feedback.js';
import { Card, Page } from '../parts/page.js';
import { Preview } from '../parts/preview.js';
import { Table } from '../parts/table.js';
import { Badge, Facts, reply, StateBadge, standingOf, type Tone, time } from '../parts/values.js';
import { links } from '../route.js';
import { MessageActions } from './message-actions.js';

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
};

const badge = (happening: Happening) => <Badge tone={TONES[happening]}>{words(happening)}</Badge>;

function Diagnosis({ message, onChanged }: { message: Message; onChanged(): void }) {
  const { diagnosis, lastError, state, partial, possibleDuplicate, acknowledged, archived } = message;
  return (
    <section class={`verdict ${standingOf(message).tone}`} aria-label="Diagnosis">
      <div class="stack" aria-live="polite">
        <div class="buttons">
          <StateBadge message={message} />
          {acknowledged && <Badge tone="plain">Acknowledged</Badge>}
          {archived && <Badge tone="plain">Archived</Badge>}
        </div>
        <h2>{diagnosis.summary}</h2>
        {(state !== 'Y' || partial) && reply(lastError)}
        <p>{diagnosis.nextStep}</p>
        {possibleDuplicate && <p>An attempt ended without an answer, so a copy may have gone twice.</p>}
      </div>
      <MessageActions message={message} onChanged={onChanged} />
    </section>
  );
}

function Details({ message }: { message: Message }) {
  const reference = (name: 'refno' | 'refnoGroup' | 'refnoTemplate') =>
    message[name] !== '0' && <a href={links.search({ [name]: message[name] })}>{message[name]}</a>;
  return (
    <Facts
      of={{
        REFNO: reference('refno'),
        Mailing: reference('refnoGroup'),
        Template: reference('refnoTemplate'),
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
        Sent: time(message.sentAt),
        'Message-ID': message.messageId,
      }}
    />
  );
}

function Content({ message }: { message: Message }) {
  const { to, cc, bcc, replyTo, attachments, html, text } = message;
  const files = attachments.map(({ filename, size: bytes }) => `${filename} (${size(bytes)})`).join(', ');
  return (
    <Card title="Content">
      <Facts of={{ To: to, Cc: cc, Bcc: bcc, 'Reply to': replyTo, Attachments: files }} />
      <Preview html={html} text={text} />
    </Card>
  );
}

const refreshMs = (message?: Message): number =>
  message && ['waiting', 'sending', 'retrying'].includes(message.diagnosis.code) ? 1000 : 10_000;

export function MessagePage({ id }: { id: string }) {
  const load = useLoad<Message>(path`v1/messages/${id}`, { refreshMs });
  const subject = load.data?.subject;
  return (
    <Page title={subject || `Message ${id}`} lead={subject && `Message ${id}`}>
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
                      Status: ({ status }) => badge(status),
                      Reply: (recipient) => reply(recipient.reply),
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
                      Event: ({ event }) => badge(event),
                      By: ({ actor, account }) => actor ?? account,
                      Detail: ({ detail }) => reply(detail),
                    }}
                  />
                </Card>
                <Content message={message} />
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

import Type from 'typebox';
import { EVENTS, PRIORITIES } from '../../domain/message.js';
import { RECIPIENT_STATUSES } from '../../domain/recipients.js';
import { DIAGNOSIS_CODES } from '../../services/queries/diagnosis.js';
import { STATUSES } from '../../services/queries/views.js';
import { Choice, Dictionary } from '../../validation.js';
import { Count, Flag, LocalTime, Nullable, State, Text, Time } from './common.js';

const { Optional } = Type;
const Maybe = (description: string) => Nullable(Text(description));

const Diagnosis = Type.Object(
  {
    code: Choice(DIAGNOSIS_CODES, { description: 'Listed worst first.' }),
    summary: Text('What is the case.'),
    nextStep: Text('What to do about it.'),
  },
  { title: 'Diagnosis' },
);

const summary = {
  id: Count('ID_SEND.'),
  state: State,
  status: Choice(Object.values(STATUSES), { description: 'The state as a word.' }),
  to: Maybe('EMAIL, as typed.'),
  cc: Maybe('DW.'),
  bcc: Maybe('UDW.'),
  replyTo: Maybe('REPLY_TO.'),
  subject: Text('SUBJECT.'),
  refno: Text('REFNO.'),
  refnoGroup: Text('REFNO_GROUP.'),
  refnoTemplate: Text('REFNO_TEMPLATE.'),
  account: Text('KONTO_MAIL, or the default account.'),
  sendAsUser: Flag('SEND_AS_USER.'),
  login: Maybe('LOGIN.'),
  prx: Maybe('PRX.'),
  firma: Maybe('FIRMA.'),
  oddzial: Maybe('ODDZIAL.'),
  mpk: Maybe('MPK.'),
  rolasys: Maybe('ROLASYS.'),
  ddowod: Maybe('DDOWOD.'),
  priority: Choice(PRIORITIES),
  sendAt: Nullable(Time('Not before this time.')),
  expiresAt: Nullable(Time('Dead if not sent by this time.')),
  ach: Text('ACH: 0 waiting or dead, 1 sent, X cancelled; anything else is held.'),
  repeat: Count('REPEAT: attempts made.'),
  retries: Count('Retries spent, of retry.limit. An outage spends none.'),
  createdAt: Nullable(Time('When the row was written.')),
  nextAttemptAt: Nullable(Time('When it is due, in N and F.')),
  sentAt: Nullable(Time('Null for a row that something else sent.')),
  messageId: Maybe('The Message-ID, the same for every retry.'),
  lastError: Maybe("The server's last refusal, or the service's own reason."),
  partial: Flag('Only some recipients have it: the others were refused, or it was cancelled.'),
  possibleDuplicate: Flag('An attempt ended without an answer, so a copy may have gone twice.'),
  acknowledged: Flag('Taken out of the monitors.'),
  list: Maybe('Its mailing list.'),
  resendOf: Nullable(Count('The message that it sends again.')),
  purged: Flag('The archive has dropped its body and attachments.'),
  erased: Flag('An erasure has removed its text.'),
  archived: Flag('Moved to outbox_archive.'),
  diagnosis: Diagnosis,
};

export const MessageSummary = Type.Object(summary, { title: 'MessageSummary' });

export const Recipient = Type.Object(
  {
    address: Text('The address.'),
    status: Choice(RECIPIENT_STATUSES),
    reply: Maybe("The server's words, or the service's own reason."),
  },
  { title: 'Recipient' },
);

export const Message = Type.Object(
  {
    ...summary,
    html: Maybe('The HTML body.'),
    text: Maybe('The plain body.'),
    headers: Dictionary(Type.String(), { description: 'The further headers, with those for importance.' }),
    attachments: Type.Array(
      Type.Object(
        {
          filename: Text('Its name.'),
          contentType: Maybe('As given.'),
          cid: Maybe('For an inline image.'),
          size: Count('Bytes.'),
          sha256: Text('Of the content.'),
        },
        { title: 'Attachment' },
      ),
    ),
    recipients: Type.Array(Recipient),
    resentAs: Type.Array(Type.Integer(), { description: 'The messages that send it again.' }),
    history: Type.Array(
      Type.Object(
        {
          at: Time('When.'),
          event: Choice(EVENTS),
          account: Maybe('The account that made the attempt.'),
          actor: Maybe("The API key's name, or SQL for an edit of the row."),
          detail: Maybe("The server's reply, or what was changed."),
          messageId: Maybe('The Message-ID of a copy that the server took.'),
          recipients: Type.Array(Type.String(), { description: 'Whom the server took that copy for.' }),
        },
        { title: 'HistoryEntry' },
      ),
      { description: "Each attempt and each operator's action, oldest first." },
    ),
  },
  { title: 'Message', description: 'The message, with its fate so far.' },
);

export const referenceFilters = {
  refno: Optional(Text('REFNO.')),
  refnoGroup: Optional(Text('REFNO_GROUP.')),
  refnoTemplate: Optional(Text('REFNO_TEMPLATE.')),
  prx: Optional(Text('PRX.', { maxLength: 100 })),
  firma: Optional(Text('FIRMA.', { maxLength: 100 })),
};

export const filters = {
  ...referenceFilters,
  state: Optional(
    Text('One state, or several separated by commas, as in D,F.', { maxLength: 30, pattern: '[A-Za-z]' }),
  ),
  undelivered: Optional(Flag('Dead, held or retrying, or sent with a recipient refused or bounced.')),
  login: Optional(Text('LOGIN.', { maxLength: 100 })),
  account: Optional(Text('KONTO_MAIL.', { maxLength: 100 })),
  recipient: Optional(Text('Any part of an address or name in to, cc or bcc.', { maxLength: 320 })),
  address: Optional(
    Text('One whole address that the message has or once had, in any letter case. Uses an index.', { maxLength: 320 }),
  ),
  since: Optional(LocalTime('Written at or after.')),
  until: Optional(LocalTime('Written at or before; a date alone includes its day.')),
  lastError: Optional(Text('Exactly this last error, or this cause of death.', { maxLength: 2000 })),
  acknowledged: Optional(Flag('Acknowledged, or not.')),
};

export const Status = Type.Object(
  {
    total: Count('Messages that match.'),
    counts: Type.Object(
      {
        N: Count('Queued.'),
        R: Count('Sending.'),
        Y: Count('Sent.'),
        F: Count('Retrying.'),
        D: Count('Dead.'),
        X: Count('Cancelled.'),
        H: Count('Held.'),
      },
      { title: 'StateCounts' },
    ),
    done: Flag(
      'There are messages, and none is in N, R, F or H. A held one that other mail has replaced does not count.',
    ),
    allSent: Flag(
      'One was sent, and every one is Y with no refusal or bounce, unless it was cancelled or other mail has replaced it.',
    ),
    lastSentAt: Nullable(Time('The latest send.')),
    diagnosis: Diagnosis,
  },
  { title: 'Status', description: 'Holds no address or subject.' },
);

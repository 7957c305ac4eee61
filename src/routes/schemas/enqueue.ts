import Type from 'typebox';
import { PRIORITIES } from '../../domain/message.js';
import { IMPORTANCES } from '../../mail/headers.js';
import { CID_PATTERN, CONTENT_TYPE_PATTERN, MAX_ATTACHMENTS } from '../../services/ledger/content.js';
import { Choice, Closed, Dictionary } from '../../validation.js';
import { Addresses, Count, Flag, LocalTime, Reference, State, Text } from './common.js';

const { Optional } = Type;

export const NewAttachment = Closed(
  {
    filename: Text('The name that the recipient sees.', { minLength: 1, maxLength: 255 }),
    content: Text('The file, in base64. Never a path or a URL.'),
    contentType: Optional(Text('By default, judged by the name.', { maxLength: 255, pattern: CONTENT_TYPE_PATTERN })),
    cid: Optional(
      Text('Makes it an inline image, shown with <img src="cid:...">.', { maxLength: 255, pattern: CID_PATTERN }),
    ),
  },
  { title: 'NewAttachment' },
);

export const NewMessage = Closed(
  {
    to: Optional(
      Addresses(
        'Recipients as typed, separated by semicolons, commas or line breaks; or an array. EMAIL, 5,000 characters.',
      ),
    ),
    cc: Optional(Addresses('Copies. DW, 150 characters.')),
    bcc: Optional(Addresses('Hidden copies. UDW, 150 characters.')),
    replyTo: Optional(Addresses('Where replies go. REPLY_TO, 150 characters.')),
    subject: Optional(
      Text("Line breaks become one space. Takes the place of a template's subject.", { maxLength: 10_000 }),
    ),
    html: Optional(Text('The HTML body.')),
    text: Optional(Text('The plain body, alone or beside html.')),
    headers: Optional(
      Dictionary(Type.String({ maxLength: 4000 }), {
        maxProperties: 50,
        description: 'Further headers, such as In-Reply-To or X-Order. Those that the service sets are refused.',
      }),
    ),
    importance: Optional(
      Choice(IMPORTANCES, {
        description: "The mark in the reader's program. It does not change the order of sending.",
      }),
    ),
    refno: Optional(Reference('REFNO, the document that the message is about. Not unique; 0 by default.')),
    refnoGroup: Optional(Reference('REFNO_GROUP, the mailing that it belongs to.')),
    refnoTemplate: Optional(
      Reference('REFNO_TEMPLATE. With no body, this template is rendered now; with one, it is only a link.'),
    ),
    data: Optional(
      Type.Unsafe<Record<string, unknown>>({
        type: 'object',
        additionalProperties: true,
        description: "The template's variables.",
      }),
    ),
    list: Optional(
      Text('A mailing list that the one recipient can leave. The template gets unsubscribeUrl.', { maxLength: 100 }),
    ),
    account: Optional(Text('KONTO_MAIL, the account to send from. By default, defaultAccount.')),
    sendAsUser: Optional(Flag('Send in the name of the user that login names. Needs the scope send-as.')),
    login: Optional(Text('LOGIN, the ERP user. 50 characters.')),
    prx: Optional(Text('PRX, the kind of record. 5 characters.')),
    firma: Optional(Text('FIRMA, the company. 20 characters.')),
    oddzial: Optional(Text('ODDZIAL, the branch. 5 characters.')),
    mpk: Optional(Text('MPK, the cost centre. 20 characters.')),
    rolasys: Optional(Text('ROLASYS, the role. 3 characters.')),
    ddowod: Optional(Text("DDOWOD, the document's date, as 2027-03-01.")),
    attachments: Optional(
      Type.Array(NewAttachment, { maxItems: MAX_ATTACHMENTS, description: 'Equal contents are stored once.' }),
    ),
    priority: Optional(Choice(PRIORITIES, { description: 'normal by default; low in a batch of more than 100.' })),
    sendAt: Optional(LocalTime('Not before this time.')),
    expiresAt: Optional(LocalTime('Dead if not sent by this time.')),
    idempotencyKey: Optional(
      Text('The same key and body again gives the first id; another body is a 409.', { maxLength: 255 }),
    ),
  },
  {
    title: 'NewMessage',
    description: 'Needs a recipient, and a body or a template. Null, and an empty string, mean absent.',
    examples: [
      {
        to: 'Ewa Nowak <ewa@example.com>',
        subject: 'Invoice 1042',
        html: '<p>Your invoice is ready.</p>',
        refno: '1042',
        firma: 'ACME',
      },
    ],
  },
);

const batchOf = <Item extends Type.TSchema>(item: Item, options: object = {}) =>
  Closed(
    {
      defaults: Optional(NewMessage),
      messages: Type.Array(item, {
        minItems: 1,
        maxItems: 1000,
        description:
          'Each is laid over defaults. data and headers merge one level. attachments are added: the same filename or cid replaces, and [] means none. Other fields replace.',
      }),
      partial: Optional(Flag('Take the good messages even if others are bad.')),
      keepRejected: Optional(
        Flag('With partial: store a message whose addresses are wrong as dead, so that status counts it.'),
      ),
    },
    options,
  );

export const NewBatch = batchOf(NewMessage, {
  title: 'NewBatch',
  examples: [
    {
      defaults: { refnoTemplate: '7', refnoGroup: '2027001' },
      messages: [{ to: 'ewa@example.com', data: { name: 'Ewa', number: 1042 } }],
    },
  ],
});

/** The messages are checked one by one, so that each can be answered for. */
export const BatchEnvelope = batchOf(Type.Unknown());

export const IdempotencyHeader = Type.Object({
  'idempotency-key': Optional(Text('Makes a retry of the whole request safe.')),
});

export const Accepted = Type.Object(
  { id: Count("The message's id, ID_SEND."), state: State },
  { title: 'Accepted', examples: [{ id: 1, state: 'N' }] },
);

export const BatchAccepted = Type.Object(
  {
    results: Type.Array(
      Type.Object(
        {
          id: Optional(Count("The message's id.")),
          state: Optional(State),
          error: Optional(
            Type.Object(
              { status: Count('As for a single message.'), detail: Text('The field and the cause.') },
              { title: 'ItemError' },
            ),
          ),
        },
        { title: 'BatchResult' },
      ),
      { description: 'In the order of the messages.' },
    ),
  },
  { title: 'BatchAccepted', examples: [{ results: [{ id: 1, state: 'N' }] }] },
);

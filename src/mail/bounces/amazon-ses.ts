// Amazon SES can report through SNS, which mails the event as JSON, bare or in an envelope.
import { addressesIn } from './patterns.js';
import type { RecipientStatus } from './status-fields.js';

const fieldOf = (value: unknown, name: string): unknown =>
  typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[name] : undefined;

function textOf(value: unknown, name: string): string {
  const field = fieldOf(value, name);
  return typeof field === 'string' ? field : '';
}

function parse(text: string): unknown {
  // A relay breaks an overlong line with "!", and SNS adds a footer.
  const joined = text.replace(/!\n ?|\n/g, '');
  try {
    return JSON.parse(joined.slice(0, joined.lastIndexOf('}') + 1));
  } catch {
    return undefined;
  }
}

export interface SesEvent {
  statuses: RecipientStatus[];
  /** The original's header, as lines. */
  header: string;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** Nothing, if the notice is no event of SES. Complaints, deliveries and delays have no statuses. */
export function readSesEvent(notice: string): SesEvent | undefined {
  const outer = notice.trimStart().startsWith('{') ? parse(notice) : undefined;
  const event = parse(textOf(outer, 'Message')) ?? outer;
  if (!textOf(event, 'notificationType') && !textOf(event, 'eventType')) return undefined;
  const bounce = fieldOf(event, 'bounce');
  const mail = fieldOf(event, 'mail');
  const statuses = listOf(fieldOf(bounce, 'bouncedRecipients')).map((recipient): RecipientStatus => {
    // SES calls an out-of-office reply a transient bounce too, but gives it no action.
    const hasFailed = textOf(bounce, 'bounceType') === 'Permanent' || textOf(recipient, 'action') === 'failed';
    return {
      original: '',
      final: addressesIn(textOf(recipient, 'emailAddress')).at(-1) ?? '',
      outcome: hasFailed ? 'failed' : 'open',
      code: textOf(recipient, 'status'),
      diagnostic: textOf(recipient, 'diagnosticCode').replace(/^smtp; ?/i, ''),
    };
  });
  const lines = listOf(fieldOf(mail, 'headers')).map((field) => `${textOf(field, 'name')}: ${textOf(field, 'value')}`);
  lines.push(`Message-ID: ${textOf(fieldOf(mail, 'commonHeaders'), 'messageId')}`);
  lines.push(`Message-ID: ${textOf(mail, 'messageId')}`);
  return { statuses, header: lines.join('\n') };
}

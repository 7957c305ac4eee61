// An alert in the form that a chat service shows. An alert may quote a mail server, whose words must stay plain text.
import type { AlertFormat } from '../../config/schema.js';
import { shorten } from '../../text.js';

export interface Alert {
  event: string;
  text: string;
  [detail: string]: unknown;
}

const SLACK_ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };
const DISCORD_LIMIT = 2000;

const FORMATS: Record<AlertFormat, (alert: Alert) => object> = {
  json: (alert) => alert,
  slack: ({ text }) => ({ text: text.replace(/[&<>]/g, (mark) => SLACK_ESCAPES[mark] ?? mark), mrkdwn: false }),
  // Each character may get a backslash.
  discord: ({ text }) => ({
    content: shorten(text, DISCORD_LIMIT / 2).replace(/[\\*_~`|<[]/g, '\\$&'),
    allowed_mentions: { parse: [] },
  }),
  teams: ({ text }) => ({
    type: 'message',
    attachments: [
      {
        contentType: 'application/vnd.microsoft.card.adaptive',
        content: {
          $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
          type: 'AdaptiveCard',
          version: '1.2',
          // A TextBlock would read the text as Markdown.
          body: [{ type: 'RichTextBlock', inlines: [{ type: 'TextRun', text }] }],
        },
      },
    ],
  }),
};

export const formatAlert = (alert: Alert, format: AlertFormat): string => JSON.stringify(FORMATS[format](alert));

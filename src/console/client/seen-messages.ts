// Back returns to a search's results as they were. A message that was opened meanwhile, and perhaps requeued or
// cancelled, must not go back to its old state there.
import type { Message, MessageSummary } from './types.js';

const seen = new Map<number, { summary: MessageSummary; at: number }>();

export function noteSeen(message: Message): Message {
  const { html: _html, text: _text, ...summary } = message;
  seen.set(message.id, { summary, at: Date.now() });
  return message;
}

export function asLastSeen(found: MessageSummary, foundAt: number): MessageSummary {
  const later = seen.get(found.id);
  return later && later.at > foundAt ? later.summary : found;
}

import type { MessageEvent } from '../domain/message.js';
import { readInLists } from './lists.js';
import type { Session } from './store.js';

export function readHistory({ db }: Session, ids: number[]): Promise<MessageEvent[]> {
  return readInLists(ids, (list) =>
    db.selectFrom('outbox_event').selectAll().where('sendId', 'in', list).orderBy('sendId').orderBy('seq').execute(),
  );
}

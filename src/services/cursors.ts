// Work that one process at a time does, and that goes on from where the last one stopped: a webhook, or a mailbox.

import type { Batch } from '../store/batch.js';
import { type CursorRow, insertCursor, readCursor, updateCursor } from '../store/cursors.js';
import type { Session } from '../store/store.js';
import { readWorkers } from '../store/workers.js';
import type { Needs } from './core.js';
import { PRESUMED_DEAD_AFTER } from './presence.js';

export async function readProgress<Progress>(session: Session, name: string): Promise<Progress | undefined> {
  const row = await readCursor(session, name);
  return row && JSON.parse(row.progress);
}

/** Does nothing if the cursor is there already. */
export async function createCursor(batch: Batch, name: string, progress: object): Promise<void> {
  if (!(await readCursor(batch, name))) insertCursor(batch, name, JSON.stringify(progress));
}

/** A cursor that this process holds. It keeps it for as long as it reports being alive. */
export interface Held<Progress> {
  progress: Progress;
  /** False if another process has taken over, as after a freeze. The work since the last save is then done again. */
  save(progress: Progress): Promise<boolean>;
}

async function isHeldByAnother(session: Session, { holder }: CursorRow, id: string): Promise<boolean> {
  if (!holder || holder === id) return false;
  return (await readWorkers(session, Date.now(), PRESUMED_DEAD_AFTER)).some((worker) => worker.id === holder);
}

/** Nothing, if a process that is alive holds it. `seen` is the cursor as the caller has just read it. */
export async function holdCursor<Progress>(
  { store, id }: Needs<'store' | 'id'>,
  session: Session,
  seen: CursorRow,
): Promise<Held<Progress> | undefined> {
  if (await isHeldByAnother(session, seen, id)) return undefined;
  const take = async (batch: Batch): Promise<CursorRow | undefined> => {
    const current = await readCursor(batch, seen.name);
    if (!current || (await isHeldByAnother(batch, current, id))) return undefined;
    updateCursor(batch, { ...current, holder: id });
    return current;
  };
  const row = seen.holder === id ? seen : await store.change(take);
  const save = (progress: Progress): Promise<boolean> =>
    store.change(async (batch) => {
      const current = await readCursor(batch, seen.name);
      if (current?.holder === id) updateCursor(batch, { ...current, progress: JSON.stringify(progress) });
      return current?.holder === id;
    });
  return row && { progress: JSON.parse(row.progress), save };
}

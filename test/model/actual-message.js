import { newAccountState } from '../../src/domain/account-state.js';
import { observe } from '../../src/domain/blame.js';
import { applyEvidence } from '../../src/domain/doubt.js';
import { amend, hasEffect, unchanged } from '../../src/domain/message.js';
import { isPending, recipientsOf, withKnown } from '../../src/domain/recipients.js';
import { settle } from '../../src/domain/settle.js';
import { expireLease } from '../../src/domain/transitions.js';
import { claim } from '../../src/services/delivery/claim.js';
import { selectMany } from '../../src/services/delivery/selection.js';
import { addressedTo } from '../../src/services/erp-table/rows.js';
import { readCurrent } from '../../src/services/erp-table/sync.js';
import { needsWriteBack, saveChanges } from '../../src/services/erp-table/write-back.js';
import { memoryStore, START, ZONE } from './memory-store.js';

const SYS = { code: 'SYS', from: { address: 'erp@example.test' }, rate: [] };
const config = { accounts: new Map([['SYS', SYS]]), defaultAccount: SYS };
const circumstances = (now) => ({ config, zone: ZONE, now: START + now });
const { database, store } = memoryStore();

/** One row and its record in a real store, under the service's own claiming, settling and syncing. Times count from 0. */
export class ActualMessage {
  leases = 0;
  /** While the ERP holds the row, it can be neither read nor written. */
  isLocked = false;

  static async create(retry, to, expiresAt) {
    for (const table of ['_send', 'outbox_message', 'outbox_event', 'outbox_recipient'])
      database.exec(`delete from ${table}`);
    database.prepare('insert into _send (ID_SEND, REFNO, EMAIL) values (1, 1, ?)').run(to.join('; '));
    const message = Object.assign(new ActualMessage(), { retry });
    await message.look(0);
    database.prepare('update outbox_message set expiresAt = ?').run(expiresAt && START + expiresAt);
    return message;
  }

  get row() {
    return database.prepare('select * from _send').get();
  }

  get record() {
    return database.prepare('select *, owed as writeBackPending from outbox_message').get();
  }

  get history() {
    return database.prepare('select * from outbox_event order by seq').all();
  }

  edit(column, value) {
    database.prepare(`update _send set ${column} = ?`).run(value);
  }

  save(change) {
    return change && store.change((batch) => saveChanges(batch, [change], { mayWriteBack: !this.isLocked }));
  }

  async look(now) {
    if (this.isLocked) return;
    const [{ change }] = await store.change((batch) => readCurrent(batch, [1], circumstances(now)));
    if (hasEffect(change) || needsWriteBack(change.record)) await this.save(amend(change, {}, START + now));
  }

  /** Returns the attempt and whom it goes to, if the message is due. */
  async claim(now) {
    const state = newAccountState();
    const lines = ['N', 'F'].map((waiting) => ({ account: 'SYS', state: waiting, now: START + now }));
    const [claimed] = await store.change(async (batch) => {
      const due = await selectMany(batch, lines, state, 1, this.retry, START + now);
      const claims = await claim(
        batch,
        due,
        { account: SYS, state, lease: `lease ${++this.leases}` },
        circumstances(now),
      );
      await saveChanges(batch, claims.changes);
      return claims.claimed;
    });
    if (!claimed) return undefined;
    const addressed = addressedTo(claimed.row);
    const to = withKnown(addressed, recipientsOf(claimed.record)).filter(isPending);
    return { ...claimed, addressed, diverted: null, to: to.map(({ address }) => address) };
  }

  /** Other mail flows, so a doubtful failure is at once shown to be the message's own. */
  async report(attempt, outcome, time) {
    const { retry } = this;
    const now = START + time;
    const state = newAccountState();
    const ruling = outcome && observe(state, attempt, outcome, now);
    await this.save(settle(this.record, { ...attempt, outcome }, { account: 'SYS', retry, ruling, now }));
    if (this.record.failureNumber) await this.save(applyEvidence(this.record, state.evidence, retry, now));
  }

  expireLease(now) {
    return this.save(expireLease(this.record, this.retry, START + now));
  }

  operate(action, now) {
    return this.save(action(unchanged(this.record), START + now, { actor: 'admin' }));
  }
}

import { FixedOffsetZone } from 'luxon';
import { addressedTo, fatesOf, withKnown } from '../../src/services/messages/fates.js';
import { reconcile } from '../../src/services/messages/reconcile.js';
import { expireLease, unchanged } from '../../src/services/messages/transitions.js';
import { settle } from '../../src/services/sending/settle.js';
import { saveChanges } from '../../src/store/records.js';

const SYS = { code: 'SYS', from: { address: 'erp@example.test' } };
const config = { accounts: new Map([['SYS', SYS]]), defaultAccount: SYS };
const circumstances = (now) => ({ config, zone: FixedOffsetZone.utcInstance, now });

/** The service's own rules, applied to one row and its record in memory. */
export class ActualMessage {
  history = [];
  leases = 0;
  /** While the ERP holds the row, it can be neither read nor written. */
  isLocked = false;

  constructor(retry, to, expiresAt) {
    this.retry = retry;
    this.row = {
      ...{ ID_SEND: 1, ACH: '0', REPEAT: 0, KIEDY: '1970-01-01 00:00:00.000', REFNO: '1', KONTO_MAIL: null },
      ...{ EMAIL: to.join('; '), DW: null, UDW: null, SUBJECT: 'Hello', MAIL_CONTENT: 'Body' },
    };
    this.record = { ...reconcile(undefined, this.row, circumstances(0)).record, expiresAt };
  }

  async save(change) {
    if (!change) return;
    const tx = {
      markSendRows: async ([mark]) => {
        if (!mark || mark.seen !== this.row.ACH || mark.kiedy !== this.row.KIEDY) return new Set();
        Object.assign(this.row, { ACH: mark.ach, REPEAT: mark.attempts });
        return new Set([mark.id]);
      },
      insertRecords: async (records) => {
        if (records.length) throw new Error('The row was taken for another one');
      },
      updateRecords: async ([record]) => Object.assign(this, { record }),
      insertEvents: async (events) => this.history.push(...events),
    };
    await saveChanges(tx, [change], { touchSend: !this.isLocked });
  }

  async look(now) {
    if (!this.isLocked && this.record.state !== 'R')
      await this.save(reconcile(this.record, this.row, circumstances(now)));
  }

  /** Returns the attempt and whom it goes to, if the message is due. */
  claim(now) {
    if (!['N', 'F'].includes(this.record.state) || this.record.dueAt > now) return undefined;
    this.record = { ...this.record, state: 'R', lease: `lease ${++this.leases}`, leasedAt: now };
    const addressed = addressedTo(this.row);
    const pending = withKnown(addressed, fatesOf(this.record)).filter(({ status }) => status === 'pending');
    return { record: this.record, addressed, diverted: null, to: pending.map(({ address }) => address) };
  }

  report(attempt, outcome, spendsRetry, now) {
    const terms = { account: 'SYS', retry: this.retry, spendsRetry, now };
    return this.save(settle(this.record, { ...attempt, outcome }, terms));
  }

  expireLease(now) {
    return this.save(expireLease(this.record, this.retry, now));
  }

  operate(action, now) {
    return this.save(action(unchanged(this.record), now, { actor: 'admin' }));
  }
}

// The life of one message as the manual tells it. It shares no code with the service.

const WAITING = ['N', 'F'];

export class ExpectedMessage {
  state = 'N';
  attempts = 0;
  retries = 0;
  dueAt = 0;
  flagged = false;
  served = new Set();
  refused = new Set();
  /** The recipients as they stood when the last recorded attempt began. `to` has them as they stand now. */
  addressed = [];
  /** Counts the Message-IDs that it has had. */
  edition = 0;
  /** The attempt that holds the lease. */
  holder;
  /** Whether the service has sent it, so that setting it back to waiting asks for a new copy. */
  wasSent = false;
  partial = false;
  /** ACH as the service has seen or left it, and a value written since by the ERP. */
  ach = '0';
  edit;
  /** It has gone out, and ACH does not say so yet. */
  rowIsBehind = false;

  constructor(retry, to, expiresAt) {
    Object.assign(this, { retry, to, expiresAt });
  }

  pendingAmong(addresses) {
    return addresses.filter((address) => !this.served.has(address) && !this.refused.has(address));
  }

  get pending() {
    return this.pendingAmong(this.addressed);
  }

  /** A refusal is forgotten with an address that was edited out. */
  readdress({ to }) {
    this.addressed = to;
    this.refused = new Set(to.filter((address) => this.refused.has(address)));
  }

  end() {
    this.state = this.served.size ? 'Y' : 'D';
    this.attempts = Math.max(this.attempts, 1);
    if (!this.served.size) return;
    for (const address of this.pending) this.refused.add(address);
    this.wasSent = true;
    this.partial = this.addressed.some((address) => this.refused.has(address));
    this.rowIsBehind = this.ach !== 'X';
  }

  claim(attempt, now) {
    if (!WAITING.includes(this.state) || this.dueAt > now) return false;
    Object.assign(this, { state: 'R', holder: attempt });
    return true;
  }

  report(attempt, { served, refused, isUnknown, isOutage, isFinal, neverBegan }, now) {
    if (attempt.edition !== this.edition) return;
    if (attempt !== this.holder || this.state !== 'R') return this.reportLate(attempt, served);
    if (neverBegan) {
      this.state = this.attempts ? 'F' : 'N';
      return;
    }
    this.readdress(attempt);
    this.attempts++;
    this.flagged ||= isUnknown;
    for (const address of served) this.served.add(address);
    for (const address of refused) if (!this.served.has(address)) this.refused.add(address);
    if (isFinal || !this.pending.length) return this.end();
    this.state = 'F';
    if (isOutage && !isUnknown) return;
    if (this.retries === this.retry.limit) return this.end();
    this.dueAt = now + this.retry.waits[this.retries++];
  }

  /** A late failure counts for nothing, and a late success wins. */
  reportLate(attempt, served) {
    if (!served.length) return;
    if (this.state === 'Y') {
      this.flagged = true;
      return;
    }
    this.readdress(attempt);
    for (const address of served) {
      this.served.add(address);
      this.refused.delete(address);
    }
    if (this.pending.length && this.state !== 'D') return;
    if (this.state === 'R') this.attempts++;
    this.end();
  }

  expireLease() {
    Object.assign(this, { state: 'N', holder: undefined, flagged: true, attempts: this.attempts + 1 });
    if (this.retries === this.retry.limit) this.end();
    else this.retries++;
  }

  cancel() {
    Object.assign(this, { state: 'X', ach: 'X' });
  }

  requeue(now) {
    if (this.expiresAt <= now) this.expiresAt = Infinity;
    Object.assign(this, { state: 'N', ach: '0', attempts: 0, retries: 0, dueAt: now, holder: undefined });
    Object.assign(this, { wasSent: false, partial: false, refused: new Set() });
  }

  /** What the service makes of the row when it next looks. It does not look while the message is on its way. */
  look(now) {
    if (this.state === 'R') return;
    const { edit = this.ach } = this;
    // A message that has just gone out is neither held nor wanted again by an edit made while it was on its way.
    if (edit !== this.ach && (!this.rowIsBehind || edit === 'X')) this.obey(edit, now);
    if (WAITING.includes(this.state) && this.expiresAt <= now) {
      this.attempts++;
      this.end();
    }
    if (this.rowIsBehind && this.ach !== 'X') this.ach = '1';
    Object.assign(this, { edit: undefined, rowIsBehind: false });
  }

  obey(ach, now) {
    this.ach = ach;
    if (ach === '1') this.state = 'Y';
    else if (ach === 'X') this.state = this.state === 'Y' ? 'Y' : 'X';
    else if (ach !== '0') this.state = 'H';
    else {
      if (this.state === 'Y' || this.wasSent)
        Object.assign(this, { served: new Set(), flagged: false, edition: this.edition + 1 });
      this.requeue(now);
    }
  }
}

// Workers that run the real rounds over a real store, in virtual time, against mail servers that are functions.
import { failed, served } from '../../src/domain/outcome.js';
import { classify } from '../../src/mail/replies.js';
import { registerAccounts } from '../../src/services/delivery/accounts.js';
import { runRound } from '../../src/services/delivery/round.js';
import { insertDrafts } from '../../src/services/erp-table/insert.js';
import { addressedTo } from '../../src/services/erp-table/rows.js';
import { namesOf, SEND_COLUMNS } from '../../src/store/columns.js';
import { HOUR, SECOND } from '../../src/time.js';
import { memoryStore, START, ZONE } from './memory-store.js';

export const RETRY = { limit: 5, base: 30 * SECOND, cap: 480 * SECOND, giveUp: 72 * HOUR };
const FROM = 'erp@example.test';
const BLANK_ROW = Object.fromEntries(
  namesOf(SEND_COLUMNS).map((name) => [name, SEND_COLUMNS[name].endsWith('int') ? 0 : '']),
);
/** The timer that finds what no wake-up has announced. Far slower than the real one, so that little can depend on it. */
const TICK = 60 * SECOND;

/** A server's answer is nothing for a success, or `{ stage, text?, takes? }`. With no text, it does not answer. */
function outcomeOf(address, { stage, text = 'No answer' } = {}) {
  if (!stage) return served([address], '250 Ok');
  const code = Number.parseInt(text, 10) || undefined;
  const failure = classify({ stage, code, text, from: FROM, recipient: address });
  return stage === 'recipient' && code ? { accepted: [], refused: [{ address, ...failure }] } : failed(failure);
}

export class Simulation {
  /** Milliseconds since the start. */
  time = 0;
  /** Every attempt that reached a server. */
  attempts = [];
  events = [];

  /** `servers` has a function for each account; the first falls back on the second, if there is one. */
  constructor(servers, { workers = 1, connections = 3, sendTime = 200 } = {}) {
    const codes = Object.keys(servers);
    const account = (code, place) => ({
      ...{ code, connections, rate: [], from: { address: FROM }, transport: { kind: 'smtp' } },
      fallback: place ? undefined : codes[1],
    });
    const accounts = new Map(codes.map((code, place) => [code, account(code, place)]));
    const config = { accounts, defaultAccount: accounts.get(codes[0]), retry: RETRY, alerts: { webhook: 'yes' } };
    Object.assign(this, memoryStore(), { servers, config, sendTime });
    this.lanes = Array.from({ length: workers }, (_, id) =>
      [...accounts.values()].map((own) => ({ id: `w${id}`, account: own, busy: 0, finished: [], rounds: 0 })),
    ).flat();
    // Their reports are always fresh.
    for (let id = 0; id < workers; id++)
      this.database.exec(`insert into outbox_worker values ('w${id}', 'test', 1, 0, '{}')`);
    this.at(0, () => registerAccounts(this));
    const tick = () => {
      for (const code of codes) this.wake(code);
      this.at(this.time + TICK, tick);
    };
    this.at(TICK, tick);
  }

  at(time, action) {
    const place = this.events.findLastIndex((event) => event.time <= time) + 1;
    this.events.splice(place, 0, { time, action });
  }

  /** Queues one message to each address. */
  post(time, addresses, priority = 1) {
    const account = this.config.defaultAccount.code;
    const values = { account, priority, sendAt: null, expiresAt: null, format: 'text', origin: 'test', exempt: 0 };
    const drafts = addresses.map((EMAIL) => ({ row: { ...BLANK_ROW, EMAIL }, values, files: [] }));
    this.at(time, async () => {
      await this.store.change((batch) => insertDrafts(this, batch, drafts, START + time));
      this.wake(account);
    });
  }

  /** As a job does, this reaches one worker, and each in turn. */
  wake(code) {
    const lanes = this.lanes.filter(({ account }) => account.code === code);
    this.turn = (this.turn ?? 0) + 1;
    this.requestRound(lanes[this.turn % lanes.length], this.time);
  }

  requestRound(lane, time) {
    lane.planned ??= new Set();
    if (lane.planned.has(time)) return;
    lane.planned.add(time);
    this.at(time, () => lane.planned.delete(time) && this.round(lane));
  }

  async round(lane) {
    const { id, account, busy } = lane;
    const now = START + this.time;
    if (this.lanes.length > 1) this.database.prepare('update outbox_worker set seenAt = ?').run(now);
    const finished = lane.finished.splice(0);
    const input = {
      ...{ account, busy, open: busy, onTheWire: { messages: busy, recipients: 0 }, mayClaim: true, abandoned: [] },
      reports: finished.flatMap(({ report }) => report ?? []),
      login: finished.find(({ login }) => login)?.login,
      lease: `${id}.${account.code}.${++lane.rounds}`,
    };
    const { config, store } = this;
    const result = await store.change((batch) =>
      runRound({ config, store, id }, batch, input, { config, zone: ZONE, now }, true),
    );
    for (const claimed of result.claimed) this.send(lane, claimed);
    if (result.tryLogin) this.finishAfter(lane, this.sendTime, { login: { failure: this.logIn(account.code) } });
    if (result.hasMore) this.requestRound(lane, this.time);
    if (result.wantsRoom) this.requestRound(lane, this.time + SECOND);
    if (result.nextAt) this.requestRound(lane, result.nextAt - START);
    if (result.helper) this.wake(result.helper);
  }

  logIn(code) {
    const answer = this.servers[code]({ time: this.time, address: '', isLogin: true });
    return answer?.stage === 'connect' ? outcomeOf('', answer).failure : undefined;
  }

  send(lane, { row, logsInFirst, ...claimed }) {
    const { code } = lane.account;
    const address = row.EMAIL;
    const noLogin = logsInFirst && this.logIn(code);
    const answer = noLogin ? {} : this.servers[code]({ time: this.time, address });
    const outcome = noLogin ? failed(noLogin) : outcomeOf(address, answer);
    if (!noLogin) this.attempts.push({ time: this.time, account: code, address, isTaken: !answer });
    const report = { ...claimed, outcome, addressed: addressedTo(row), reachedOut: true, diverted: null };
    this.finishAfter(lane, answer?.takes ?? this.sendTime, { report });
  }

  finishAfter(lane, time, result) {
    lane.busy++;
    this.at(this.time + time, () => {
      lane.busy--;
      lane.finished.push(result);
      this.requestRound(lane, this.time);
    });
  }

  async runUntil(end) {
    while (this.events[0].time <= end) {
      const { time, action } = this.events.shift();
      this.time = time;
      await action();
    }
    this.time = end;
    return this;
  }

  /** With times since the start. */
  get messages() {
    const query = `select s.EMAIL as address, m.state, m.failures as retries, m.attempts, m.lastError,
      m.createdAt - ${START} as createdAt, m.dueAt - ${START} as endedAt from _send as s join outbox_message as m on m.id = s.ID_SEND`;
    return this.database.prepare(query).all();
  }

  get alerts() {
    return this.database.prepare(`select body ->> 'event' from outbox_alert order by id`).pluck().all();
  }
}

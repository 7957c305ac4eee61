import type { Logger } from 'pino';
import type { Config } from '../config/config.js';
import type { Store } from '../store/store.js';

/** What a process gives its services. Each takes only the parts that it uses, through `Needs`. */
export interface Core {
  config: Config;
  store: Store;
  log: Logger;
  /** Names this process in leases, holdings and runs. */
  id: string;
  /** Seals the addresses in unsubscribe links. It is read at the start, if `publicUrl` is set. */
  linkKey?: Buffer;
  /** Says that an account has mail due, now or at a later time. Only a hint: it never waits and never fails. */
  wake(account: string, at?: number): void;
}

export type Needs<Part extends keyof Core> = Pick<Core, Part>;

import { backlog } from './backlog.js';
import { mailbox, upgrade } from './catching-up.js';
import { largeJobs, withFeatures } from './features.js';
import { history } from './history.js';
import { huge } from './huge.js';
import { invoices } from './invoices.js';
import { latency } from './latency.js';
import { roundTrips } from './round-trips.js';
import { THROUGHPUT } from './throughput.js';
import { wait } from './wait.js';

/** Each takes the options and a function that adds a note, and resolves with rows for the report. */
export const WORKLOADS = {
  ...THROUGHPUT,
  latency,
  wait,
  features: withFeatures,
  invoices,
  jobs: largeJobs,
  mailbox,
  upgrade,
  history,
  backlog,
  huge,
  'round-trips': roundTrips,
};

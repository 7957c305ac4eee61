import { THROUGHPUT } from './throughput.js';

/** Each takes the options and resolves with rows for the report. */
export const WORKLOADS = { ...THROUGHPUT };

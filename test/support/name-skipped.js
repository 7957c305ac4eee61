import { findProgram, PROGRAMS } from './programs.js';

/** Names what will not be run. With OUTBOX_TEST_STRICT, as in CI, a missing program is a failure. */
export default function setup() {
  const skipped = Object.entries(PROGRAMS)
    .filter(([name]) => !findProgram(name))
    .map(([name, suite]) => `${suite}: ${name} is not on PATH`);
  if (skipped.length && process.env.OUTBOX_TEST_STRICT) throw new Error(`Cannot run ${skipped.join('; ')}`);
  if (!process.env.OUTBOX_TEST_MSSQL) skipped.push('the SQL Server suite: OUTBOX_TEST_MSSQL is not set');
  return () => {
    for (const line of skipped) console.log(`Skipped ${line}`);
  };
}

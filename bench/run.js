import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { whyNoPostfix } from '../test/support/postfix.js';
import { ROOT } from '../test/support/process.js';
import { findProgram } from '../test/support/programs.js';
import { readOptions } from './options.js';
import { report } from './report.js';
import { cleanUpWhenStopped, scoped } from './support/cleanup.js';
import { progress } from './support/measure.js';
import { SMTP_SINK } from './support/sinks.js';
import { WORKLOADS } from './workloads/index.js';

const options = readOptions();
const missing = [
  !existsSync(join(ROOT, 'dist/main.js')) && 'Build the product first: npm run build',
  !existsSync(SMTP_SINK) && `${SMTP_SINK} is needed. It comes with Postfix, which need not be configured or running.`,
  !findProgram('redis-server') && 'redis-server is needed on PATH.',
].filter(Boolean);
if (missing.length) {
  console.error(missing.join('\n'));
  process.exit(2);
}

const rows = [];
const notes = [];
function note(text) {
  console.error(text);
  notes.push(text);
}

if (options.contenders.includes('postfix') && whyNoPostfix()) {
  note(`Postfix was skipped: ${whyNoPostfix()}.`);
  options.contenders = options.contenders.filter((name) => name !== 'postfix');
}

cleanUpWhenStopped();
// On exit, so that a run which is stopped still reports what it finished.
process.on('exit', () => console.log(report(rows, notes, options)));
for (const name of options.workloads) {
  console.error(name);
  const startedAt = Date.now();
  try {
    rows.push(...(await scoped(() => WORKLOADS[name](options, note))));
  } catch (error) {
    note(`**${name} failed:** ${error.message}`);
    process.exitCode = 1;
  }
  progress(`took ${Math.round((Date.now() - startedAt) / 1000)} s`);
}

// Work that is done once on a large input. Each is also timed on a tenth of it, to show how the time grows.
import { report } from '../../test/support/bounce-report.js';
import { canRunDovecot, startDovecot } from '../../test/support/dovecot.js';
import { until } from '../../test/support/net.js';
import { startAlone } from '../contenders/index.js';
import { owned, scoped } from '../support/cleanup.js';
import { FROM, makeMessages } from '../support/mail.js';
import { milliseconds } from '../support/measure.js';
import { HISTORY, messageIdOf, migrate, recipientOf, seededFolder, seededOldFolder } from '../support/seed-rows.js';
import { countingSink } from '../support/sinks.js';
import { counted } from './flat.js';

const ONE_BOUNCE_IN = 10;

async function largeAgainstSmall(what, large, time) {
  const small = Math.ceil(large / 10);
  const baseline = (await scoped(() => time(small))) / 1000;
  const value = (await scoped(() => time(large))) / 1000;
  return [{ work: `${what}: ${counted(large)} against ${counted(small)}`, value, baseline, unit: 's' }];
}

async function readLetters(options, count) {
  const dovecot = await owned(startDovecot());
  const folder = await seededFolder(HISTORY, count);
  let lastBounced;
  for (const [index, { html }] of makeMessages({ seed: options.seed, label: 'letters', count }).entries()) {
    const id = index + 1;
    if (index % ONE_BOUNCE_IN) dovecot.deliver(`From: ${recipientOf(id)}\nSubject: Re: ${id}\n\n${html}`);
    else {
      dovecot.deliver(report(`Message-ID: ${messageIdOf(id)}`, recipientOf(id)));
      lastBounced = id;
    }
  }
  const sink = await countingSink();
  const SYS = { from: FROM, smtp: { host: '127.0.0.1', port: sink.port }, bounces: { imap: dovecot.imap } };
  return milliseconds(async () => {
    const { http } = await startAlone(sink, options, { folder, config: { accounts: { SYS } } });
    const isRead = async () =>
      JSON.parse(await http.get(`/v1/messages/${lastBounced}`)).recipients[0].status === 'bounced';
    await until(isRead, 600_000);
  });
}

export function mailbox(options, note) {
  if (canRunDovecot())
    return largeAgainstSmall('A start that reads a mailbox, letters', Math.ceil(options.rows / 20), (count) =>
      readLetters(options, count),
    );
  note('The mailbox was skipped: it needs Dovecot, and root.');
  return [];
}

export const upgrade = (options) =>
  largeAgainstSmall('An upgrade from schema version 1, rows', options.rows, async (rows) => {
    const folder = await seededOldFolder(HISTORY, rows);
    return milliseconds(() => migrate(folder));
  });

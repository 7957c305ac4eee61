#!/usr/bin/env node
// Each command's code is loaded when it runs, so that the clients start quickly.
import { Command, CommanderError, Option } from 'commander';
import { Problem, reasonOf, SetupError, StoreUnavailable } from './errors.js';
import { version } from './package-files.js';

const COULD_NOT_RUN = 2;
const CLIENT =
  'Calls the API at OUTBOX_URL (http://127.0.0.1:8080) with OUTBOX_API_KEY, or with the key generated here.';

const program = new Command('outbox')
  .description("Takes an ERP's e-mail and sees it delivered.")
  .version(version)
  .option('--config <file>', 'the configuration file, in place of OUTBOX_CONFIG')
  .on('option:config', (file: string) => Object.assign(process.env, { OUTBOX_CONFIG: file }))
  .configureHelp({ showGlobalOptions: true })
  .exitOverride()
  .showHelpAfterError('(add --help for usage)');

let exitCode = 0;
const finish = (code: number): void => {
  exitCode = code;
};

const command = (name: string, description: string, notes: string): Command =>
  program.command(name).description(description).addHelpText('after', `\n${notes}`);
const withJson = (...about: Parameters<typeof command>): Command =>
  command(...about).option('--json', 'print JSON, for scripts');
const withReferences = (target: Command): Command =>
  target
    .option('--refno <number>', 'REFNO')
    .option('--refno-group <number>', 'REFNO_GROUP')
    .option('--refno-template <number>', 'REFNO_TEMPLATE')
    .option('--prx <code>', 'PRX')
    .option('--firma <code>', 'FIRMA, the company');
const withFilters = (target: Command): Command =>
  withReferences(target)
    .option('--state <states>', 'only those in these states, such as D or D,F')
    .option('--undelivered', 'only those that are dead, held, retrying, refused or bounced')
    .option('--on-account <code>', 'only those on this account')
    .option('--recipient <text>', 'only those to this address')
    .option('--since <time>', 'only those written since')
    .option('--until <time>', 'only those written until');
const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

command(
  'serve',
  'run the service',
  'Settings come from OUTBOX_* variables and outbox.yaml; see docs/configuration.md.\nSIGTERM finishes and records the sends under way, then exits 0.',
)
  .addOption(
    new Option('--role <role>', 'api takes requests; worker sends and runs schedules')
      .choices(['all', 'api', 'worker'])
      .default('all'),
  )
  .action(async (options) => finish(await (await import('./cli/serve.js')).serve(options)));

command(
  'migrate',
  'create or update the tables',
  'Exit 0: ready to send. 1: a _send awaits --take-over or --moved. 2: could not run.',
)
  .addOption(
    new Option('--take-over', 'start sending from an existing or restored _send; what waits is held').conflicts([
      'moved',
      'print',
    ]),
  )
  .addOption(
    new Option('--moved', 'confirm that a database with a new name or server is the same system').conflicts('print'),
  )
  .option('--print', 'write out the scripts for a DBA, and change nothing')
  .action(async (options) => finish(await (await import('./cli/migrate.js')).migrate(options)));

withJson(
  'run-once',
  'send and run everything that is due, then stop',
  'Exit 0: all well. 1: a send or task failed. 2: could not run.',
).action(async (options) => finish(await (await import('./cli/run-once.js')).runOnce(options)));

withJson(
  'doctor',
  'check the configuration, database, Redis and logins',
  'Sends nothing. Exit 0: no check failed. 1: one did.',
).action(async (options) => finish(await (await import('./cli/doctor.js')).doctor(options)));

withReferences(
  withJson(
    'send',
    'enqueue a message',
    `${CLIENT}\nExit 0: queued. 1: refused. 2: could not run.\n\nExample:\n  outbox send --to ewa@example.com --subject Invoice --text "See the file." --attach 1042.pdf --refno 1042`,
  ),
)
  .option('--to <addresses>', 'recipients; may be repeated', repeatable)
  .option('--cc <addresses>', 'copies', repeatable)
  .option('--bcc <addresses>', 'hidden copies', repeatable)
  .option('--reply-to <address>', 'where replies go')
  .option('--subject <text>', 'the subject')
  .option('--text <text>', 'the plain body')
  .option('--html <html>', 'the HTML body')
  .addOption(new Option('--text-file <path>', 'read the plain body from a file, or - for stdin').conflicts('text'))
  .addOption(new Option('--html-file <path>', 'read the HTML body from a file, or - for stdin').conflicts('html'))
  .option('--data <json>', 'variables for --refno-template')
  .option('--attach <path>', 'a file; may be repeated', repeatable)
  .option('--account <code>', 'the account to send from')
  .option('--list <name>', 'a mailing list that the recipient can leave')
  .option('--priority <priority>', 'high, normal or low')
  .option('--send-at <time>', 'not before this ISO 8601 time')
  .option('--idempotency-key <key>', 'makes running this again safe')
  .action(async (options) => finish(await (await import('./cli/send.js')).send(options)));

withReferences(
  withJson(
    'status',
    'show what became of a message or a mailing',
    `${CLIENT}\nExit 0: sent or on its way. 1: anything else. 2: could not run.\n\nExample:\n  outbox status --refno-group 2027001 --wait`,
  ),
)
  .argument('[id]', "a message's id")
  .option('--wait', 'show progress until nothing is on its way')
  .action(async (id, options) => finish(await (await import('./cli/status.js')).status(id, options)));

withFilters(
  withJson(
    'requeue',
    'try dead, held or failed messages again',
    `${CLIENT}\nExit 0: done. 1: refused. 2: could not run.\n\nExamples:\n  outbox requeue 42 --to ewa@example.com\n  outbox requeue --state D --since 2027-03-01 --dry-run`,
  ),
)
  .argument('[id]', "a message's id")
  .option('--to <addresses>', 'correct the recipients of one message')
  .option('--cc <addresses>', 'correct its copies')
  .option('--bcc <addresses>', 'correct its hidden copies')
  .option('--account <code>', 'send from this account instead')

  .option('--dry-run', 'count, and change nothing')
  .action(async (id, options) => finish(await (await import('./cli/operate.js')).operate('requeue', id, options)));

withFilters(
  withJson(
    'cancel',
    'stop messages that have not left',
    `${CLIENT}\nExit 0: done. 1: refused. 2: could not run.\n\nExamples:\n  outbox cancel 42\n  outbox cancel --refno-group 2027001 --dry-run`,
  ),
)
  .argument('[id]', "a message's id")
  .option('--dry-run', 'count, and change nothing')
  .action(async (id, options) => finish(await (await import('./cli/operate.js')).operate('cancel', id, options)));

withFilters(
  withJson(
    'list',
    'search messages, newest first',
    `${CLIENT}\nExit 0: done. 1: refused. 2: could not run.\n\nExample:\n  outbox list --undelivered --since 2027-03-01`,
  ),
)
  .option('--limit <number>', 'the most messages to show', '50')
  .action(async (options) => finish(await (await import('./cli/list.js')).list(options)));

withFilters(
  command(
    'export',
    'save a search as a spreadsheet, with a row for each recipient',
    `${CLIENT}\nExit 0: saved. 1: refused. 2: could not run.\n\nExample:\n  outbox export missed.xlsx --refno-group 2027001 --undelivered`,
  ),
)
  .argument('[file]', 'where to save it; by default, standard output')
  .addOption(
    new Option('--format <format>', "by default xlsx if the file's name ends so, else csv").choices(['csv', 'xlsx']),
  )
  .action(async (file, options) => finish(await (await import('./cli/export.js')).exportToFile(file, options)));

withJson(
  'monitors',
  "show the rules' counts, or one rule's hits",
  `${CLIENT}\nExit 0: no hits. 1: hits. 2: could not run.`,
)
  .argument('[code]', 'a rule, such as MAILQ_STUCK')
  .action(async (code, options) => finish(await (await import('./cli/monitors.js')).monitors(code, options)));

withJson(
  'erase',
  "take a person's address and name out of all stored mail",
  `${CLIENT}\nIt cannot be undone, so use --dry-run first.\nExit 0: done. 1: refused, or not complete. 2: could not run.`,
)
  .argument('<address>', 'the e-mail address')
  .option('--dry-run', 'count, and change nothing')
  .action(async (address, options) => finish(await (await import('./cli/erase.js')).erase(address, options)));

command(
  'backup',
  'save a consistent copy of the embedded database',
  'The service may be running. Exit 0: saved. 2: could not run.',
)
  .argument('<file>', 'where to save it')
  .action(async (file) => finish((await import('./cli/backup.js')).backup(file)));

function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode && COULD_NOT_RUN;
  if (error instanceof StoreUnavailable)
    console.error(`Cannot use the database: ${error.message}. \`outbox doctor\` may tell more.`);
  else
    console.error(
      error instanceof SetupError || error instanceof Problem
        ? error.message
        : error instanceof Error
          ? error.stack
          : reasonOf(error),
    );
  return error instanceof Problem && error.status !== 401 && error.status < 500 ? 1 : COULD_NOT_RUN;
}

await program.parseAsync().catch((error) => finish(explain(error)));
// A socket to a server that hangs must not keep a finished command alive.
process.stdout.write('', () => process.exit(exitCode));

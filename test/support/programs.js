import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The programs that some suites need, and which suites those are. */
export const PROGRAMS = {
  'redis-server': 'BullMQ and Redis faults',
  curl: 'the first-run command',
  chromium: 'the console in a browser',
  mailpit: 'messages as Mailpit parses them',
  promtool: "Prometheus's check of metrics and alert rules",
  dovecot: 'bounces from a mailbox (as root)',
  postfix: 'mail through Postfix (as root)',
  swaks: 'SMTP submissions by swaks',
  python3: "SMTP submissions by Python's smtplib",
  dotnet: "Microsoft's T-SQL parser",
};

export function findProgram(name) {
  return [...process.env.PATH.split(delimiter), '/usr/sbin']
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

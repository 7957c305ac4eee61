// A private Postfix: its own settings and queue, on loopback, with one relay as its only way out.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startDaemon } from './daemon.js';
import { freePort } from './net.js';

const POSTFIX = '/usr/sbin/postfix';

export function whyNoPostfix() {
  if (!existsSync(POSTFIX)) return 'it is not installed';
  return process.getuid() === 0 ? undefined : 'only root can start it';
}

export const postfixDefault = (name) => execFileSync('/usr/sbin/postconf', ['-dh', name], { encoding: 'utf8' }).trim();

const mainCf = (folder, relayPort, connections) => `compatibility_level = 3.6
queue_directory = ${folder}/queue
data_directory = ${folder}/data
maillog_file = ${folder}/mail.log
maillog_file_prefixes = ${folder}
myhostname = relay.example.test
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
mydestination =
alias_maps =
local_recipient_maps =
relayhost = [127.0.0.1]:${relayPort}
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_relay_restrictions = permit_mynetworks, reject
smtp_connection_cache_destinations = static:all
smtp_connection_cache_time_limit = 300s
connection_cache_ttl_limit = 300s
initial_destination_concurrency = ${connections}
default_destination_concurrency_limit = ${connections}
# By default Postfix slows its clients when mail comes faster than it goes, and renews each process after 100 uses.
in_flow_delay = 0
max_use = 100000
`;

const masterCf = (port, connections) => `127.0.0.1:${port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
smtp unix - - n - ${connections} smtp
error unix - - n - - error
retry unix - - n - - error
virtual unix - n n - - virtual
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
`;

/** Fills an empty folder, and returns the port and the command that starts it. `more` adds to main.cf. */
export async function preparePostfix(folder, { relayPort, connections = 2, more = '' }) {
  const port = await freePort();
  const settings = join(folder, 'etc');
  // Its daemons run as the user postfix.
  chmodSync(folder, 0o755);
  for (const name of ['etc', 'queue']) mkdirSync(join(folder, name));
  writeFileSync(join(settings, 'main.cf'), mainCf(folder, relayPort, connections) + more);
  writeFileSync(join(settings, 'master.cf'), masterCf(port, connections));
  // This makes the queue's folders.
  execFileSync(POSTFIX, ['-c', settings, 'check']);
  return { port, command: [join(postfixDefault('daemon_directory'), 'master'), ['-c', settings, '-s']] };
}

export const startPostfix = (options) => startDaemon((folder) => preparePostfix(folder, options));

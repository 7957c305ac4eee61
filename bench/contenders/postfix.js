// A private Postfix: its own settings and queue, on loopback, with the sink as its only way out.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../../test/support/net.js';
import { tempFolder } from '../support/cleanup.js';
import { CLIENTS, CONNECTIONS } from '../support/load.js';
import { startProgram } from '../support/program.js';
import { smtpClient, toWire } from './smtp-client.js';

const POSTFIX = '/usr/sbin/postfix';

export function whyNoPostfix() {
  if (!existsSync(POSTFIX)) return 'it is not installed';
  return process.getuid() === 0 ? undefined : 'only root can start it';
}

export const postfixDefault = (name) => execFileSync('/usr/sbin/postconf', ['-dh', name], { encoding: 'utf8' }).trim();

const mainCf = (folder, sinkPort) => `compatibility_level = 3.6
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
relayhost = [127.0.0.1]:${sinkPort}
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_relay_restrictions = permit_mynetworks, reject
smtp_connection_cache_destinations = static:all
smtp_connection_cache_time_limit = 300s
connection_cache_ttl_limit = 300s
initial_destination_concurrency = ${CONNECTIONS}
default_destination_concurrency_limit = ${CONNECTIONS}
# By default Postfix slows its clients when mail comes faster than it goes, and renews each process after 100 uses.
in_flow_delay = 0
max_use = 100000
`;

const masterCf = (port) => `127.0.0.1:${port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
smtp unix - - n - ${CONNECTIONS} smtp
error unix - - n - - error
retry unix - - n - - error
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
`;

export async function startPostfix(sink) {
  const folder = tempFolder();
  const port = await freePort();
  const settings = join(folder, 'etc');
  // Its daemons run as the user postfix.
  chmodSync(folder, 0o755);
  for (const name of ['etc', 'queue']) mkdirSync(join(folder, name));
  writeFileSync(join(settings, 'main.cf'), mainCf(folder, sink.port));
  writeFileSync(join(settings, 'master.cf'), masterCf(port));
  // This makes the queue's folders.
  execFileSync(POSTFIX, ['-c', settings, 'check']);
  // The master ends its whole process group when it stops, so it gets one of its own.
  await startProgram(join(postfixDefault('daemon_directory'), 'master'), ['-c', settings, '-s'], {
    port,
    detached: true,
  });
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => smtpClient(port)));
  async function single(messages) {
    const requests = [];
    for (const message of messages) {
      const wire = await toWire(message);
      requests.push((client) => clients[client](wire));
    }
    return requests;
  }
  return { sink, ways: { single } };
}

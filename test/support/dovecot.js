// A private Dovecot on loopback, with one user whose mail is a Maildir.
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { startDaemon } from './daemon.js';
import { freePort } from './net.js';

const DOVECOT = '/usr/sbin/dovecot';
export const NOBODY = 65534;
export const LOGIN = { user: 'erp@erp.test', password: 'test-only' };

export const canRunDovecot = () => existsSync(DOVECOT) && process.getuid() === 0;

const settingsFor = (folder, port, certificate) => `base_dir = ${folder}/run
state_dir = ${folder}/state
log_path = ${folder}/log
protocols = imap
listen = 127.0.0.1
${certificate ? `ssl_cert = <${folder}/cert.pem\nssl_key = <${folder}/key.pem` : 'ssl = no'}
auth_failure_delay = 0
mail_location = maildir:${folder}/mail
passdb {
  driver = static
  args = password=${LOGIN.password}
}
userdb {
  driver = static
  args = uid=${NOBODY} gid=${NOBODY} home=${folder}/mail
}
service imap-login {
  inet_listener imap {
    port = ${port}
  }
  inet_listener imaps {
    port = 0
  }
}
`;

/** With a `certificate`, it offers STARTTLS. */
export async function startDovecot({ certificate } = {}) {
  const server = await startDaemon(async (folder) => {
    const port = await freePort();
    chmodSync(folder, 0o755);
    for (const name of ['', 'new', 'cur', 'tmp']) {
      mkdirSync(join(folder, 'mail', name));
      chownSync(join(folder, 'mail', name), NOBODY, NOBODY);
    }
    for (const [name, pem] of Object.entries(certificate ?? {})) writeFileSync(join(folder, `${name}.pem`), pem);
    writeFileSync(join(folder, 'dovecot.conf'), settingsFor(folder, port, certificate));
    return { port, command: [DOVECOT, ['-F', '-c', join(folder, 'dovecot.conf')]] };
  });
  const maildir = join(server.folder, 'mail');
  let count = 0;
  return {
    ...server,
    maildir,
    imap: { host: '127.0.0.1', port: server.port, ...LOGIN },
    deliver(raw, receivedAt = new Date()) {
      const name = `${Math.floor(Date.now() / 1000)}.${String(++count).padStart(7, '0')}.test`;
      writeFileSync(join(maildir, 'tmp', name), raw);
      utimesSync(join(maildir, 'tmp', name), receivedAt, receivedAt);
      renameSync(join(maildir, 'tmp', name), join(maildir, 'new', name));
    },
    /** A letter that was opened or marked is no longer in `new`. */
    untouched: () => readdirSync(join(maildir, 'new')).length,
    /** As after a restore of the mailbox: a new UIDVALIDITY, and new uids. */
    renumber() {
      for (const name of readdirSync(maildir)) if (name.startsWith('dovecot')) rmSync(join(maildir, name));
    },
  };
}

import { preparePostfix } from '../../test/support/postfix.js';
import { tempFolder } from '../support/cleanup.js';
import { CONNECTIONS } from '../support/load.js';
import { startProgram } from '../support/program.js';
import { smtpWay } from './smtp-client.js';

export async function startPostfix(sink) {
  const { port, command } = await preparePostfix(tempFolder(), { relayPort: sink.port, connections: CONNECTIONS });
  // The master ends its whole process group when it stops, so it gets one of its own.
  await startProgram(...command, { port, detached: true });
  return { sink, ways: { single: smtpWay(port), smtp: smtpWay(port) } };
}

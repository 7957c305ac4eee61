import { preparePostfix } from '../../test/support/postfix.js';
import { tempFolder } from '../support/cleanup.js';
import { CLIENTS, CONNECTIONS } from '../support/load.js';
import { startProgram } from '../support/program.js';
import { smtpClient, toWire } from './smtp-client.js';

export async function startPostfix(sink) {
  const { port, command } = await preparePostfix(tempFolder(), { relayPort: sink.port, connections: CONNECTIONS });
  // The master ends its whole process group when it stops, so it gets one of its own.
  await startProgram(...command, { port, detached: true });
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

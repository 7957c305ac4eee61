import { connect, createServer } from 'node:net';
import { listen } from './net.js';

const HEADER = 8;
const REQUEST_TYPES = { 1: 'batch', 3: 'rpc', 14: 'transaction' };
const UNKNOWN_LENGTH = 0xffff;

/** An nvarchar parameter of an RPC, and where the next one begins. */
function readText(message, start) {
  // Its name, status and type come first.
  const type = start + 1 + 2 * message[start] + 1;
  let at = type + 8;
  if (message.readUInt16LE(type + 1) !== UNKNOWN_LENGTH) {
    const end = at + 2 + message.readUInt16LE(at);
    return [message.toString('utf16le', at + 2, end), end];
  }
  const pieces = [];
  for (at += 8; message.readUInt32LE(at); at += 4 + message.readUInt32LE(at))
    pieces.push(message.subarray(at + 4, at + 4 + message.readUInt32LE(at)));
  return [Buffer.concat(pieces).toString('utf16le'), at + 4];
}

/** What the server keeps a plan by: the statement, and the declarations of its parameters. */
function textOf(type, message) {
  const start = message.readUInt32LE(0);
  if (type !== 'rpc') return type === 'batch' ? message.toString('utf16le', start) : type;
  const [statement, next] = readText(message, start + 6);
  return next < message.length ? `(${readText(message, next)[0]})${statement}` : statement;
}

/** A relay in front of an unencrypted SQL Server, which notes the text of each request that passes its socket. */
export async function startTdsRelay(connectionString) {
  const [server, host, port = 1433] = /Server=(?:tcp:)?([^,;]+)(?:,(\d+))?/i.exec(connectionString);
  const requests = [];
  const relay = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host, port: Number(port), noDelay: true }).on('error', () => client.destroy());
    let unread = Buffer.alloc(0);
    let packets = [];
    client.on('data', (chunk) => {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= HEADER && unread.length >= unread.readUInt16BE(2)) {
        const [type, isLast] = [REQUEST_TYPES[unread[0]], unread[1] & 1];
        packets.push(unread.subarray(HEADER, unread.readUInt16BE(2)));
        unread = unread.subarray(unread.readUInt16BE(2));
        if (!isLast) continue;
        if (type) requests.push(textOf(type, Buffer.concat(packets)));
        packets = [];
      }
    });
    client.on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
  const { port: relayPort, close } = await listen(relay);
  return {
    requests,
    close,
    connectionString: `${connectionString.replace(server, `Server=127.0.0.1,${relayPort}`)};Encrypt=false`,
  };
}

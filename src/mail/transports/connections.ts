import { captureConnection } from './capture.js';
import { mailgunConnection } from './mailgun.js';
import { smtpConnections } from './smtp.js';
import type { Connection, TransportSettings } from './transport.js';

/** Returns a function that makes one more connection of an account. */
export function connectionsTo(settings: TransportSettings): () => Connection {
  switch (settings.kind) {
    case 'smtp':
      return smtpConnections(settings);
    case 'mailgun':
      return () => mailgunConnection(settings);
    case 'capture':
      return () => captureConnection(settings.folder);
  }
}

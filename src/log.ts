import { destination, type Logger, pino, stdTimeFunctions } from 'pino';

/** JSON lines. Commands whose own output is on stdout log to stderr, and only what went wrong. */
export function createLog(stream: 'stdout' | 'stderr'): Logger {
  const options = {
    level: stream === 'stdout' ? 'info' : 'warn',
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (level: string) => ({ level }) },
  };
  // A full disk under the log must not stop the mail.
  return pino(
    options,
    destination({ dest: stream === 'stdout' ? 1 : 2, sync: true, maxLength: 1024 * 1024 }).on('error', () => {}),
  );
}

// Loaded into the product with --import. Counts what the driver asks of SQL Server, BEGIN and COMMIT included.
import { writeFileSync } from 'node:fs';
import { Connection } from 'tedious';

let requests = 0;
const { makeRequest } = Connection.prototype;
Connection.prototype.makeRequest = function (...parameters) {
  requests++;
  return makeRequest.apply(this, parameters);
};

process.on('SIGUSR2', () => writeFileSync(process.env.BENCH_COUNT_FILE, String(requests)));

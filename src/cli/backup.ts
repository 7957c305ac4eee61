import { loadConfig } from '../config/config.js';
import { SetupError } from '../errors.js';
import { backUp } from '../store/sqlite/backup.js';
import { plural } from '../text.js';
import { print } from './output.js';

export function backup(file: string): number {
  const { database, dataDir } = loadConfig(process.env, { sends: false });
  if (database)
    throw new SetupError(
      "This command is for the embedded database. SQL Server's own backup of the ERP's database holds all of the queue.",
    );
  print(
    `Saved ${plural(backUp(dataDir, file), 'message')} in ${file}. When it is restored, it sends nothing until \`outbox migrate --take-over\`.`,
  );
  return 0;
}

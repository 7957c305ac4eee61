// Threads, child processes and the browser cannot load TypeScript. For tests that run the service in their own process,
// these files are built from `src/` here, so that such a test never runs an old `dist/`.
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const FOLDER = join(ROOT, 'node_modules/.cache/erp-outbox');

const BUILT = {
  './reader-thread.js': 'reader-thread.mjs',
  './thread.js': 'thread.mjs',
  './task-process.js': 'task-process.mjs',
  '../console/': 'console/',
};

export default function setup() {
  const common = { absWorkingDir: ROOT, bundle: true, format: 'esm', logLevel: 'warning' };
  buildSync({
    ...common,
    entryPoints: ['src/store/sqlite/reader-thread.ts', 'src/store/sqlite/task-process.ts', 'src/routes/smtp/thread.ts'],
    entryNames: '[name]',
    platform: 'node',
    packages: 'external',
    outdir: FOLDER,
    outExtension: { '.js': '.mjs' },
  });
  buildSync({
    ...common,
    entryPoints: ['src/console/console.tsx', 'src/console/console.css', 'src/console/index.html'],
    loader: { '.html': 'copy', '.svg': 'dataurl' },
    outdir: join(FOLDER, 'console'),
  });
}

export const useFilesBuiltFromSource = {
  name: 'built-from-source',
  enforce: 'pre',
  transform: (code) =>
    code.replace(/new URL\('([^']+)', import\.meta\.url\)/g, (whole, path) =>
      path in BUILT ? `new URL('${pathToFileURL(join(FOLDER, BUILT[path]))}')` : whole,
    ),
};

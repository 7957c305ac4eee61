import { defineConfig } from 'vitest/config';
import { useFilesBuiltFromSource } from './test/support/built-from-source.js';

export default defineConfig({
  plugins: [useFilesBuiltFromSource],
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: ['test/support/name-skipped.js', 'test/support/built-from-source.js'],
    setupFiles: 'test/support/seed.js',
    // Most tests wait on sockets and timers, so more files than cores can run at once.
    maxWorkers: 3,
    reporters: ['dot'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 15_000, interval: 25 } },
  },
});

import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    globalSetup: 'test/support/name-skipped.js',
    setupFiles: 'test/support/seed.js',
    // Most tests wait on sockets and timers, so more files than cores can run at once.
    maxWorkers: 3,
    reporters: ['dot'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 15_000, interval: 25 } },
  },
});

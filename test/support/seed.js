import * as fc from 'fast-check';

fc.configureGlobal({ seed: Number(process.env.OUTBOX_TEST_SEED ?? 2027) });

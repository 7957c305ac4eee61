// A frozen service keeps its connections open, so a call to it neither ends nor fails. A time limit alone cannot tell
// it from a long export or bulk action. So while a call is slow, the service is asked whether it is alive.
const ASK_AFTER_MS = 2000;
const PATIENCE_MS = 4000;

const isAlive = (): Promise<boolean> =>
  fetch('health/live', { cache: 'no-store', signal: AbortSignal.timeout(PATIENCE_MS) }).then(
    // A proxy may keep this address to itself, which says nothing against the service.
    (response) => response.status < 500,
    () => false,
  );

/** Runs a call, and aborts its signal if the service stops answering meanwhile. */
export async function whileServiceAnswers<Answer>(call: (signal: AbortSignal) => Promise<Answer>): Promise<Answer> {
  const silence = new AbortController();
  let isOver = false;
  async function watch(): Promise<void> {
    if (isOver) return;
    if (await isAlive()) setTimeout(watch, ASK_AFTER_MS);
    else silence.abort();
  }
  setTimeout(watch, ASK_AFTER_MS);
  try {
    return await call(silence.signal);
  } finally {
    isOver = true;
  }
}

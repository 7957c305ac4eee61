// How the operator's last action went. It floats over the page, so that nothing moves when it comes or goes.
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { createStore, useStore } from '../client/store.js';
import { visit } from '../client/visits.js';
import { Failure, Notice } from './feedback.js';

/** A text is a plain success. Anything that may still fail is an element, which chooses its own tone. */
export type Outcome = string | VNode | undefined;
export type Work = () => Promise<Outcome> | Promise<void>;

/** A plain success leaves by itself, since it may not stay true. Anything else waits to be dismissed. */
const SUCCESS_SHOWN_MS = 20_000;

const latest = createStore<Outcome>(undefined);
export const clearOutcome = (): void => latest.set(undefined);
visit.listeners.add(clearOutcome);

export const showFailure = (error: Error): void => latest.set(<Failure error={error} />);

/** Something that the operator does. One runs at a time, so a second press of Enter does not repeat it. */
export function useAction(onError = showFailure) {
  const [busy, setBusy] = useState(false);
  const isRunning = useRef(false);
  async function run(work: Work): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setBusy(true);
    clearOutcome();
    try {
      latest.set((await work()) ?? undefined);
    } catch (error) {
      onError(error as Error);
    } finally {
      isRunning.current = false;
      setBusy(false);
    }
  }
  return { busy, run };
}

/** Not `disabled` while busy, which would drop the keyboard's focus. */
export function ActionButton({ label, name, work }: { label: string; name?: string; work: Work }) {
  const { busy, run } = useAction();
  return (
    <button type="button" aria-label={name} aria-disabled={busy} onClick={() => run(work)}>
      {label}
    </button>
  );
}

/** The live region is there before its text, or a screen reader would not say it. */
export function LatestOutcome() {
  const outcome = useStore(latest);
  useEffect(() => {
    const timer = typeof outcome === 'string' ? setTimeout(clearOutcome, SUCCESS_SHOWN_MS) : undefined;
    return () => clearTimeout(timer);
  }, [outcome]);
  return (
    <div class="outcome" role="status" aria-label="Outcome">
      {typeof outcome === 'string' ? <Notice tone="good">{outcome}</Notice> : outcome}
      {outcome && (
        <button type="button" aria-label="Dismiss" onClick={clearOutcome}>
          ×
        </button>
      )}
    </div>
  );
}

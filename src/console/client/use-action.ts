import type { ComponentChildren } from 'preact';
import { useRef, useState } from 'preact/hooks';

export interface Action {
  busy?: boolean;
  error?: Error;
  /** What the work said of its success. */
  result?: ComponentChildren;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Something that the operator does. One runs at a time, so a double click does it once. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({});
  const isRunning = useRef(false);
  return {
    ...state,
    async run(work) {
      if (isRunning.current) return;
      isRunning.current = true;
      setState({ busy: true });
      try {
        setState({ result: (await work()) as ComponentChildren });
      } catch (error) {
        setState({ error: error as Error });
      } finally {
        isRunning.current = false;
      }
    },
  };
}

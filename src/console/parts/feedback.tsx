// What stands in for data: while it loads, when there is none, and when it cannot be had.
import type { ComponentChildren } from 'preact';
import { hasStatus } from '../client/api.js';
import type { Action } from '../client/use-action.js';
import type { Load } from '../client/use-load.js';

export const Loading = () => (
  <p class="placeholder loading" role="status">
    Loading…
  </p>
);

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="placeholder">
    <strong>{title}</strong>
    {children && <p>{children}</p>}
  </div>
);

export function Failure({ error, retry }: { error: Error; retry?: () => void }) {
  const forbidden = hasStatus(error, 403);
  const isFinal = forbidden || hasStatus(error, 400) || hasStatus(error, 404);
  return (
    <div class={`notice ${forbidden ? 'warn' : 'bad'}`} role="alert">
      <p>
        {forbidden && <strong>Your key does not allow this. </strong>}
        {error.message}
      </p>
      {retry && !isFinal && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Loaded<Data>({ load, children }: { load: Load<Data>; children: (data: Data) => ComponentChildren }) {
  const { data, error, reload } = load;
  return (
    <>
      {error && <Failure error={error} retry={reload} />}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}

/** The live region is there before its text, or a screen reader would not say it. */
export const Outcome = ({ of: { error, result } }: { of: Pick<Action, 'error' | 'result'> }) => (
  <>
    {error && <Failure error={error} />}
    <div class="outcome" role="status">
      {result && (
        <div class="notice good">
          <p>{result}</p>
        </div>
      )}
    </div>
  </>
);

// What stands in for data: while it loads, when there is none, and when it cannot be had.
import type { ComponentChildren } from 'preact';
import { hasStatus } from '../client/api.js';
import { explain, type Labels } from '../client/refusals.js';
import type { Load } from '../client/use-load.js';
import type { Tone } from './values.js';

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

export const Notice = ({
  tone,
  children,
  action,
}: {
  tone: Tone;
  children: ComponentChildren;
  action?: ComponentChildren;
}) => (
  <div class={`notice ${tone}`}>
    <p>{children}</p>
    {action}
  </div>
);

interface FailureProps {
  error: Error;
  /** Of the fields that the error may name. */
  labels?: Labels;
  retry?(): void;
}

export function Failure({ error, labels, retry }: FailureProps) {
  const forbidden = hasStatus(error, 403);
  const isFinal = forbidden || hasStatus(error, 400) || hasStatus(error, 404);
  return (
    <div class={`notice ${forbidden ? 'warn' : 'bad'}`} role="alert">
      <p>
        {forbidden && <strong>Your key does not allow this. </strong>}
        {hasStatus(error, 404) && <strong>Not found. </strong>}
        {explain(error.message, labels)}
      </p>
      {retry && !isFinal && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

/** What could not be refreshed stays, so that no typing is lost, but it is marked and loses its colours. */
export const MaybeStale = ({ isStale, children }: { isStale: boolean; children: ComponentChildren }) => (
  <div class={isStale ? 'loaded stale' : 'loaded'}>
    {isStale && <small>What you see below may be out of date.</small>}
    {children}
  </div>
);

interface LoadedProps<Data> {
  load: Load<Data>;
  labels?: Labels;
  children(data: Data): ComponentChildren;
}

export function Loaded<Data>({ load: { data, error, reload }, labels, children }: LoadedProps<Data>) {
  return (
    <>
      {error && <Failure error={error} labels={labels} retry={reload} />}
      {data === undefined ? !error && <Loading /> : <MaybeStale isStale={Boolean(error)}>{children(data)}</MaybeStale>}
    </>
  );
}

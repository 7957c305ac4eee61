/** A refusal meant for the caller. The message names the field and the cause. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly extra: Record<string, unknown> = {},
  ) {
    super(detail);
  }
}

export const invalid = (field: string, cause: string): Problem => new Problem(400, `${field}: ${cause}`);

/** Something the administrator must put right before the program can run. Shown without a stack. */
export class SetupError extends Error {}

/** The database is unavailable, locked or full. A write that met this may or may not have committed. */
export class StoreUnavailable extends Error {}

export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // Node reports a refused connection to a name with several addresses as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return reasonOf(error.errors[0]);
  return error instanceof TypeError && error.cause ? reasonOf(error.cause) : error.message;
}

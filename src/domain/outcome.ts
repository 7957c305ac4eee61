/** What can be said about a failure from its reply and its stage alone. */
export interface Verdict {
  /**
   * `account`: it came before anything about the message was said. `final`: it can only be about this address or
   * message. `unknown`: the server may have the message. `doubtful`: everything else.
   */
  blame: 'account' | 'final' | 'unknown' | 'doubtful';
  /** What a doubtful reply speaks of: the recipient's mailbox, or a limit on sending. */
  about?: 'mailbox' | 'quota';
}

export interface Failure extends Verdict {
  reply: string;
}

/** What became of one attempt. Recipients in neither list share the `failure`. */
export interface Outcome {
  accepted: { address: string; reply: string }[];
  refused: (Failure & { address: string })[];
  failure?: Failure;
}

export const failed = (failure: Failure): Outcome => ({ accepted: [], refused: [], failure });

export const served = (addresses: string[], reply: string): Outcome => ({
  accepted: addresses.map((address) => ({ address, reply })),
  refused: [],
});

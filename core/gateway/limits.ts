/** docs/reference/limits.md gives each one to users. */
export const GATEWAY_LIMITS = {
  /** The default `hold`, and the least that a running call is held. Many clients give up after a minute. */
  holdMs: 50_000,
  /** How long a finished call answers identical calls: from its end if no client was sent its result, else from the first sending. */
  replayUnsentMs: 24 * 3_600_000,
  replaySentMs: 15 * 60_000,
  /** A user's calls carry what their clients have read, until they have not used any gateway for this long. */
  untrustedIdleMs: 8 * 3_600_000,
  openRequestsPerUser: 100,
} as const;

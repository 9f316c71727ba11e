/** docs/reference/limits.md gives each one to users. */
export const ACP_LIMITS = {
  /** For each of two steps: to answer `initialize`, and to open a session. */
  startMs: 60_000,
  messageBytes: 16 * 1024 * 1024,
  /** How much of what the agent last printed is quoted in an error. */
  outputChars: 1000,
  openToolCalls: 1000,
  /** How long a request for permission waits for input that the agent has not reported yet. */
  inputMs: 2000,
  /** How long an allowed call may go on after its job is cancelled. */
  lastCallMs: 5000,
  /** How long a stopped agent has to end its turn, and say what it used. */
  cancelMs: 1500,
  toolTimeout: '1h',
} as const;

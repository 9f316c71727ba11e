/** docs/reference/limits.md gives each one to users. */
export const HARNESS_LIMITS = {
  holdMs: 15_000,
  /** How long a stopped run has to clean up. */
  cleanUpMs: 5000,
  /** How long a run may go on once the budget is spent, so that an answer which is already paid for is not lost. */
  overBudgetMs: 2000,
  runMs: 24 * 3_600_000,
  /** After this many new calls the run is stopped and resumed, so that its workflow can continue as new. */
  callsPerRun: 1000,
  /** Runs in a row that lose their worker without making a new call. */
  lostRuns: 5,
  stateBytes: 8 * 1024 * 1024,
  earlierCalls: 100,
  /** How many messages about one prompt are remembered, so that a resumed run does not log them again. */
  rememberedMessages: 1000,
  progressChars: 2000,
} as const;

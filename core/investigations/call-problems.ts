// Not in receipts.ts, because the console imports this, and zod does not load under its content security policy.

/** A verification's `why`, by how its call went wrong. These texts are read back from stored logs. */
export const CALL_PROBLEMS = {
  failed: 'the call failed',
  refused: 'the call was not allowed',
  unknown: 'the call may or may not have run',
};

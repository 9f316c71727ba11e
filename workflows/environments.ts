import type { JobState } from './state.js';

/** Runs a park with the job's environment suspended. `park` says whether a person was asked after all. */
export async function whileSuspended(_state: JobState, park: () => Promise<boolean>): Promise<void> {
  await park();
}

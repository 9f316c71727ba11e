import { remote } from './activities.js';
import { isRunStopping, sync, whileBusy, type JobState } from './state.js';

/** Runs a park with the job's environment suspended. `park` says whether a person was asked after all. */
export async function whileSuspended(state: JobState, park: () => Promise<boolean>): Promise<void> {
  if (!state.hasEnvironment) {
    await park();
    return;
  }
  state.environment.parks++;
  await suspend(state);
  const wasAsked = await park();
  state.environment.parks--;
  if (!wasAsked && state.environment.parks === 0) await restore(state);
}

/** Runs a call with the job's environment restored. Gives null, and runs nothing, if the job must stop first. */
export function whileRestored<T>(state: JobState, call: () => Promise<T>): Promise<T | null> {
  // Not even an await is added for other jobs: it could change the order of their commands in a replay.
  return state.hasEnvironment ? restoreAround(state, call) : call();
}

async function restoreAround<T>(state: JobState, call: () => Promise<T>): Promise<T | null> {
  const { environment } = state;
  await restore(state);
  if (isRunStopping(state)) return null;
  const result = await call();
  // A park of another call has spared this one, and whatever it left running.
  await enqueueEnvironmentStep(state, async () => {
    if (environment.status === 'suspended') environment.status = 'unknown';
  });
  if (environment.parks > 0) await suspend(state);
  return result;
}

/** Comes before the job is closed, so that whoever sees it ended finds all its files. */
export function suspendAtEnd(state: JobState): Promise<void> {
  return enqueueEnvironmentStep(state, async () => {
    if (state.environment.status === 'suspended') return;
    await remote('Close the environment', state.heartbeatMs).closeEnvironment();
    state.environment.status = 'unknown';
  });
}

function suspend(state: JobState): Promise<void> {
  return moveTo(state, 'suspended', () => remote('Suspend the environment', state.heartbeatMs).suspendEnvironment());
}

function restore(state: JobState): Promise<void> {
  return moveTo(state, 'live', () => remote('Restore the environment', state.heartbeatMs).restoreEnvironment());
}

/** A step gives false only when the job is ending, by its failure or for another reason. So none is tried again. */
function moveTo(state: JobState, status: 'live' | 'suspended', step: () => Promise<boolean>): Promise<void> {
  return enqueueEnvironmentStep(state, async () => {
    if (state.environment.status === status || state.facts.ending) return;
    const isDone = await step();
    state.environment.status = isDone ? status : 'unknown';
    if (!isDone) await sync(state);
  });
}

/** A reply's calls park and run side by side, but the environment takes one step at a time. */
function enqueueEnvironmentStep(state: JobState, step: () => Promise<void>): Promise<void> {
  state.environment.lastStep = state.environment.lastStep.then(step);
  return whileBusy(state, state.environment.lastStep);
}

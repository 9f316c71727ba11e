import { remote } from './activities.js';
import { isRunStopping, sync, whileBusy, type JobState } from './state.js';

/** Suspends the job's environment while `park` waits. `park` returns false if there was nothing to wait for. */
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

/** Restores the job's environment, then runs the call. Returns null without running it if this run is stopping. */
export function whileRestored<T>(state: JobState, call: () => Promise<T>): Promise<T | null> {
  // Jobs without an environment get no extra await, because it could reorder their commands in a replay.
  return state.hasEnvironment ? restoreAround(state, call) : call();
}

async function restoreAround<T>(state: JobState, call: () => Promise<T>): Promise<T | null> {
  const { environment } = state;
  await restore(state);
  if (isRunStopping(state)) return null;
  const result = await call();
  // If another call parked meanwhile, its suspend skipped this call and any processes that this call left running.
  await enqueueEnvironmentStep(state, async () => {
    if (environment.status === 'suspended') environment.status = 'unknown';
  });
  if (environment.parks > 0) await suspend(state);
  return result;
}

/** Runs before the job is closed, so that all its files are saved by the time that anyone sees it as ended. */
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

/** `step` returns false only if the job is ending, perhaps because the step failed. So it is never retried here. */
function moveTo(state: JobState, status: 'live' | 'suspended', step: () => Promise<boolean>): Promise<void> {
  return enqueueEnvironmentStep(state, async () => {
    if (state.environment.status === status || state.facts.ending) return;
    const isDone = await step();
    state.environment.status = isDone ? status : 'unknown';
    if (!isDone) await sync(state);
  });
}

/** A reply's calls park and run concurrently, but the environment's steps must run one at a time. */
function enqueueEnvironmentStep(state: JobState, step: () => Promise<void>): Promise<void> {
  state.environment.lastStep = state.environment.lastStep.then(step);
  return whileBusy(state, state.environment.lastStep);
}

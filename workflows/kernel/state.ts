import { condition, Trigger, workflowInfo } from '@temporalio/workflow';
import type {
  ApprovalRef,
  BriefOutcome,
  InterventionState,
  JobInput,
  JobResult,
  JobSnapshot,
} from '../../core/kernel/jobs/protocol.js';
import { store } from './activities.js';

export interface JobState extends JobSnapshot {
  /** The turn under way, or the last one. */
  turn: number;
  approvals: ApprovalRef[];
  recentOutcomes: BriefOutcome[];
  /** Rises whenever a command may have changed the facts, so that sub-agents can be told. */
  commands: number;
  result?: JobResult;
  /** Store steps that are queued or running, and the last of them. */
  queued: number;
  lastStep: Promise<unknown>;
  /** Model and tool activities in flight. */
  busy: number;
  /** A wait was cut short so that the job can continue as new. */
  mustContinueAsNew: boolean;
  environment: {
    /** Unknown when a run starts, since the one before it may have stopped anywhere. */
    status: 'live' | 'suspended' | 'unknown';
    /** Parks under way. */
    parks: number;
    lastStep: Promise<void>;
  };
  /** Rejects when a step that nothing awaits has failed. */
  fault: Trigger<never>;
  onChange(): void;
}

export async function loadState(input: JobInput): Promise<JobState> {
  const snapshot = await store.claimJob({ input, continuedFrom: workflowInfo().continuedFromExecutionRunId });
  return {
    ...snapshot,
    turn: snapshot.turns,
    approvals: [],
    recentOutcomes: [],
    commands: 0,
    queued: 0,
    lastStep: Promise.resolve(),
    busy: 0,
    mustContinueAsNew: false,
    environment: { status: 'unknown', parks: 0, lastStep: Promise.resolve() },
    fault: new Trigger<never>(),
    onChange() {},
  };
}

/** Runs a store step after those before it, and takes on its facts. This one queue decides what came first. */
export function enqueueStep<T extends { facts: InterventionState }>(
  state: JobState,
  step: () => Promise<T>,
  apply?: (done: T) => void,
): Promise<T> {
  state.queued++;
  const done = state.lastStep.then(async () => {
    const result = await step();
    state.facts = result.facts;
    apply?.(result);
    state.approvals = state.approvals.filter(({ id }) => result.facts.pending.includes(id));
    state.queued--;
    state.onChange();
    return result;
  });
  state.lastStep = done;
  return done;
}

/** Until every signal that has arrived is judged. */
export async function waitForQueuedSteps(state: JobState): Promise<void> {
  while (state.queued > 0) await condition(() => state.queued === 0);
}

export async function sync(state: JobState): Promise<void> {
  await enqueueStep(state, () => store.syncJob({ head: state.head, attempt: state.attempt }));
}

export async function whileBusy<T>(state: JobState, activity: Promise<T>): Promise<T> {
  state.busy++;
  try {
    return await activity;
  } finally {
    state.busy--;
  }
}

export function isRunStopping(state: JobState): boolean {
  return state.facts.ending || state.mustContinueAsNew;
}

/** Waits for `isOver`, but not past the job's ending, nor when it is time to continue as new. False if the timer fired. */
export async function waitFor(
  state: JobState,
  isOver: () => boolean,
  timer?: { until: number; summary: string },
): Promise<boolean> {
  const mayContinueAsNew = () => state.busy === 0 && workflowInfo().continueAsNewSuggested;
  const wake = () => isOver() || isRunStopping(state) || mayContinueAsNew();
  const woke = timer
    ? await condition(wake, Math.max(1, timer.until - Date.now()), { summary: timer.summary })
    : await condition(wake).then(() => true);
  if (!isOver() && mayContinueAsNew()) state.mustContinueAsNew = true;
  return woke;
}

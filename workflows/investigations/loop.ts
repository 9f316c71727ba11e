// The decision loop's state in the workflow, and how Temporal UI shows it.
import type { INVESTIGATION_ACTIVITIES } from '../../activities/investigations/feature.js';
import type { Decision, LoopPhase, Position, StepResult } from '../../core/investigations/protocol.js';
import type { Store } from '../kernel/activities.js';
import { enqueueStep, type JobState } from '../kernel/state.js';

export type Activities = typeof INVESTIGATION_ACTIVITIES;
export type Steps = Store<Activities>;

export interface Loop {
  job: JobState;
  phase: LoopPhase;
  /** As the last step found it in Postgres. */
  position: Position;
  /** When the position's wait ends. */
  wakesAt?: number;
}

export function createLoop(job: JobState): Loop {
  const loop: Loop = { job, phase: 'reason', position: {} };
  const phase = () => (job.result ? 'done' : loop.phase);
  job.loopView = { phase, waits: () => describeWait(loop), details: () => describeLoop(phase(), loop.position) };
  return loop;
}

export function enter(loop: Loop, phase: LoopPhase): void {
  loop.phase = phase;
  loop.job.onChange();
}

/** Runs one of the loop's activities. Without an answer, the loop goes on from its new `position`. */
export async function step<Answer>(
  loop: Loop,
  summary: string,
  activity: (steps: Steps) => Promise<StepResult<Answer>>,
): Promise<Answer | undefined> {
  const { answer } = await enqueueStep(loop.job, summary, activity, ({ place, position }) => {
    Object.assign(loop.job, place);
    loop.position = position;
    loop.wakesAt = position.waitMs ? Date.now() + position.waitMs : undefined;
  });
  return answer;
}

const ORIGINS = {
  planner: 'which the planner chose',
  rule: 'which a rule asked for',
  probe: 'to check the last action',
  person: 'which a person allowed',
};

export function whatItWaitsFor({ lacksWorker, due }: Position): string {
  if (lacksWorker) return 'a worker that has the playbook';
  return due ? `the time to run ${due.action}` : 'the time to retry an action';
}

function describeWait({ position, wakesAt }: Loop): string[] {
  if (!wakesAt) return [];
  return [
    `**Waiting for ${whatItWaitsFor(position)}**${position.lacksWorker ? '' : `, at ${new Date(wakesAt).toISOString()}`}.`,
  ];
}

function describeLoop(phase: LoopPhase, { due, stop, confirmed }: Position): string[] {
  const call = due && `${due.kind === 'review' ? 'a review of ' : ''}\`${due.action}\``;
  const origin = due?.origin ? `, ${ORIGINS[due.origin]}` : '';
  return [
    stop ? `Stopped by \`${stop}\`.` : `Phase: \`${phase}\`${call ? `, at ${call}${origin}` : ''}.`,
    ...(confirmed ? [`Confirmed: ${confirmed.map((hypothesis) => `\`${hypothesis}\``).join(', ') || 'nothing'}.`] : []),
  ];
}

/** `action` is the one that was planned, or the one whose call has ended. */
export function describeDecision(decision: Decision, action: string | undefined): string {
  switch (decision.next) {
    case 'execute':
      return `choose ${action}`;
    case 'review':
      return `ask a person to review ${action}`;
    case 'probe':
      return 'check the result with a probe';
    case 'schedule':
      return `put ${decision.action} next`;
    case 'replan':
      return 'plan again';
    case 'stop':
      return `stop (${decision.because.replaceAll('_', ' ')})`;
  }
}

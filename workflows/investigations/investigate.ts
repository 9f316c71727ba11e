// The decision loop. The workflow orders its phases and takes its decisions, from names and numbers. Whatever needs the
// evidence or the playbook's functions is an activity, and so is the planner, which can then change without breaking replay.
import { patched } from '@temporalio/workflow';
import type { Drafted, DueCall, Finding, InvestigationResult, Reasoning } from '../../core/investigations/protocol.js';
import { remote } from '../kernel/activities.js';
import { askPerson, resumeBudgetWait } from '../kernel/approvals.js';
import { settleToolCalls } from '../kernel/calls.js';
import { continueAsNewIfDue, finish } from '../kernel/endings.js';
import { waitWhilePaused } from '../kernel/interventions.js';
import { isRunStopping, waitFor, waitForQueuedSteps, whileBusy, type JobState } from '../kernel/state.js';
import { decideAfterCall, decideAfterPlan } from './decisions.js';
import { whatItWaitsFor, createLoop, describeDecision, enter, step, type Activities, type Loop } from './loop.js';
import { replaySingleSteps } from './single-step.js';

export async function investigate(job: JobState): Promise<InvestigationResult> {
  const loop = createLoop(job);
  await whileBusy(job, remote<Activities>('Open the investigation', job.heartbeatMs).openInvestigation());
  if (!patched('decision-loop')) {
    enter(loop, 'execute');
    await replaySingleSteps(job);
  }
  if (!job.result) await step(loop, 'Load the investigation', (steps) => steps.loadInvestigation());

  while (!job.result) {
    if (loop.wakesAt && !job.facts.ending) await wait(loop, loop.wakesAt);
    else if (loop.position.stop || job.facts.ending) await report(loop);
    else await runCycle(loop);

    if (job.result) break;
    await waitWhilePaused(job);
    await continueAsNewIfDue(job);
  }
  await waitForQueuedSteps(job);
  const { stop, confirmed } = loop.position;
  return { ...job.result, stoppedBy: job.result.status === 'cancelled' ? 'cancelled' : stop, confirmed };
}

/** Reason, plan, execute, verify, adapt. A phase that gives nothing ends the cycle, as when the job is paused. */
async function runCycle(loop: Loop): Promise<void> {
  // A call is due already if the last cycle asked for a probe or a review, or if an earlier run chose it.
  if (!loop.position.due) {
    const reasoning = await reason(loop);
    if (reasoning) await plan(loop, reasoning);
  }
  const { due } = loop.position;
  if (!due) return;
  const finding = (await execute(loop, due)) && (await verify(loop, due));
  if (finding) await adapt(loop, due, finding);
}

function reason(loop: Loop): Promise<Drafted<Reasoning> | undefined> {
  enter(loop, 'reason');
  return step(loop, 'Reason: weigh the evidence', (steps) => steps.reason());
}

async function plan(loop: Loop, reasoning: Drafted<Reasoning>): Promise<void> {
  enter(loop, 'plan');
  const proposal = await step(loop, 'Plan: rank the actions', (steps) => steps.plan({ draft: reasoning.draft }));
  if (!proposal || (await isPausedOrEnding(loop))) return;
  const decision = decideAfterPlan(reasoning, proposal);
  const summary = `Plan: ${describeDecision(decision, proposal.choice?.action)}`;
  await step(loop, summary, (steps) => steps.recordPlan({ draft: proposal.draft, decision }));
}

/** The call has rules, an approval and an intent record, like any job's. Returns false if it cannot be verified yet. */
async function execute(loop: Loop, { action, kind }: DueCall): Promise<boolean> {
  const { job } = loop;
  enter(loop, 'execute');
  const summary =
    kind === 'review' ? `Execute: prepare the review of ${action}` : `Execute: prepare the call to ${action}`;
  const issued = await step(loop, summary, (steps) => steps.prepareCall());
  if (job.facts.ending || loop.wakesAt) return false;
  if (issued && 'isBudgetSpent' in issued) {
    await askPerson(job, { kind: 'budget' });
    return false;
  }
  // This reference also says whether the call needs an approval. The call is not open if policy has denied it.
  if (issued && 'call' in issued && job.calls.length > 0) job.calls = [issued.call];
  await Promise.all([settleToolCalls(job), resumeBudgetWait(job)]);
  return !isRunStopping(job) && !job.facts.paused;
}

function verify(loop: Loop, { action, kind }: DueCall): Promise<Drafted<Finding> | undefined> {
  enter(loop, 'verify');
  const summary = kind === 'review' ? "Verify: read the review's answer" : `Verify: check what came of ${action}`;
  return step(loop, summary, (steps) => steps.verify());
}

async function adapt(loop: Loop, due: DueCall, finding: Drafted<Finding>): Promise<void> {
  if (await isPausedOrEnding(loop)) return;
  enter(loop, 'adapt');
  const decision = decideAfterCall(finding);
  const action = finding.kind === 'result' ? finding.action : due.action;
  const cause = finding.kind === 'result' ? `the outcome of ${action} is ${finding.outcome}, so ` : '';
  const summary = `Adapt: ${cause}${describeDecision(decision, action)}`;
  await step(loop, summary, (steps) => steps.adapt({ draft: finding.draft, decision }));
}

/** Whether a command has paused or ended the job. A decision would then not be recorded, so history should not show one. */
async function isPausedOrEnding({ job }: Loop): Promise<boolean> {
  await waitForQueuedSteps(job);
  return job.facts.paused || job.facts.ending;
}

/** Waits before a retry or a probe, or for a worker that has the playbook. */
async function wait(loop: Loop, until: number): Promise<void> {
  await waitFor(loop.job, () => false, { until, summary: `Wait for ${whatItWaitsFor(loop.position)}` });
  loop.wakesAt = undefined;
}

async function report(loop: Loop): Promise<void> {
  const { job } = loop;
  const summary = job.facts.ending ? 'Record that the investigation was cut short' : 'Write the report';
  await step(loop, summary, (steps) => steps.reportInvestigation());
  if (job.answered || job.facts.ending) await finish(job);
}

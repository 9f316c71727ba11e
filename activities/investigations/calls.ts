// Turns the state machine's commands into a job's calls, and the calls' results into the machine's inputs.
import { newId } from '../../core/kernel/base/ids.js';
import { REVIEW } from '../../core/investigations/agents.js';
import { assess } from '../../core/investigations/beliefs.js';
import { observationsOf } from '../../core/investigations/observations.js';
import type { Command } from '../../core/investigations/receipts.js';
import type { Input, Result, State } from '../../core/investigations/state.js';
import { inWords, quote, standingInWords } from '../../core/investigations/wording/phrases.js';
import type { CallResult } from '../../core/kernel/calls/results.js';
import type { CallRef } from '../../core/kernel/jobs/protocol.js';
import type { CallPart } from '../../core/kernel/turns/transcript.js';
import { listStartedEffects, toCallRef, type CallRow } from '../../store/kernel/calls/calls.js';
import { recordIssued } from '../../store/investigations/investigations.js';
import { findJob } from '../../store/kernel/jobs/jobs.js';
import type { Lifecycle } from '../../store/kernel/jobs/lifecycle.js';
import { logProgress } from '../../store/kernel/jobs/log.js';
import { appendCall } from '../kernel/calls/issue.js';
import { subAgentJobId } from '../kernel/calls/sub-agents.js';
import { validateCall } from '../kernel/calls/tools.js';
import type { Investigation } from './planning-context.js';

type CallCommand = Extract<Command, { action: string }>;

export async function issueCall(investigation: Investigation, state: State, command: CallCommand): Promise<CallRef> {
  const { sql, job, agent, policy } = investigation;
  const { subject } = state;
  const [tool, args] =
    command.type === 'await_review'
      ? [REVIEW, { subject, action: command.action, reason: command.reason, believed: believed(investigation, state) }]
      : [command.action, command.args];
  const callId = newId('call');
  const part: CallPart = { type: 'call', callId, providerId: callId, tool, input: JSON.stringify(args) };
  const tools = [...agent.tools.values(), ...(agent.review ? [agent.review] : [])];
  const call = await validateCall({ tools, policy, mayAskDirectly: !agent.environment }, part, 0);
  await appendCall(sql, job, part, call, state.cycles);
  await recordIssued(sql, job, callId);
  return toCallRef(call, tool === REVIEW ? 'review' : call.gated ? 'tool_call' : undefined);
}

function believed({ playbook }: Investigation, { knowledge }: State): string {
  const held = [...assess(playbook, knowledge).beliefs.values()].filter(({ confidence }) => confidence > 0);
  const describe = (name: string) => playbook.hypotheses.get(name)?.description.trim() || inWords(name);
  return held
    .sort((a, b) => b.confidence - a.confidence)
    .map((belief) => `${quote(describe(belief.hypothesis))} is ${standingInWords(belief)}`)
    .join('; ');
}

const OUTCOME_BY_STATUS = {
  error: 'failed',
  invalid: 'failed',
  denied: 'refused',
  expired: 'refused',
  unknown: 'unknown',
} as const;

export async function inputFrom(
  { sql, job, playbook }: Investigation,
  state: State,
  call: CallRow,
  { status }: CallResult,
  lifecycle: Lifecycle[],
): Promise<Input> {
  if (status === 'skipped') return { type: 'withdrawn' };
  if (call.tool === REVIEW) return { type: 'review', isApproved: status === 'ok' };

  const stage = state.phase === 'awaiting_active_evidence' ? 'active' : 'passive';
  const result = (outcome: Result['call']): Result => ({ type: 'result', stage, call: outcome, observations: [] });
  // A sub-agent that failed part-way may have acted. One that a person cancelled must not be started again.
  const child = status === 'error' ? await findJob(sql, subAgentJobId(call.id)) : undefined;
  if (child && (await listStartedEffects(sql, child, lifecycle)).length > 0) return result('unknown');
  if (status !== 'ok') return result(child?.status === 'cancelled' ? 'refused' : OUTCOME_BY_STATUS[status]);
  const action = playbook.actions.get(call.tool);
  const observations = action
    ? observationsOf(playbook, action, call.output?.text ?? '', (call.settledAt ?? new Date()).getTime())
    : [];
  if (Array.isArray(observations)) return { ...result('ok'), observations };

  const message = `the result of ${call.tool} is not evidence: ${observations.problem}.`;
  await logProgress(sql, job, 'invalid_evidence', message);
  // A write has had its effect, so it must not be retried as if it had failed.
  return result(call.effect === 'read' ? 'failed' : 'unknown');
}

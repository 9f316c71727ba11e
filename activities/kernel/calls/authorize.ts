import { argsHash } from '../../../core/kernel/calls/arguments.js';
import { ATTEMPT_TOOLS } from '../../../core/maintenance/attempts/config.js';
import type { ReadyTool } from '../../../core/kernel/agents/config-tools.js';
import type { Effect } from '../../../core/kernel/agents/definitions.js';
import { REVIEW } from '../../../core/investigations/agents.js';
import type { JsonObject } from '../../../core/kernel/base/json.js';
import { LIMITS } from '../../../core/kernel/base/limits.js';
import type { Ruling } from '../../../core/kernel/access/policy.js';
import type { CallQuestion } from '../../../core/kernel/jobs/protocol.js';
import { denied, mayHaveRun, notRun, type CallResult } from '../../../core/kernel/calls/results.js';
import type { User } from '../../../core/kernel/access/users.js';
import { findSetGroups } from '../../../store/kernel/agents/agents.js';
import { isApprovedByPerson, isOpenIntent, notRunAgain, type CallRow } from '../../../store/kernel/calls/calls.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { isInterrupted, type JobRow } from '../../../store/kernel/jobs/jobs.js';
import { matchesAnyWording } from '../../../store/kernel/agents/tool-schemas.js';
import { getUser } from '../../../store/kernel/access/users.js';
import { findObjection, type Host } from '../../investigations/world.js';
import { screenActivation } from '../../maintenance/activation.js';
import { agentsOf, earlierDenial, isApproved, policyUnder } from '../access/policy.js';
import { agentOf, type Services } from '../base/services.js';
import { findSubAgentRefusal } from './sub-agents.js';
import { findTool } from './tools.js';

export interface Cleared {
  /** What must happen before it runs. Null if it may run now. */
  needs: CallQuestion | 'reconcile' | 'preview' | null;
  tool: ReadyTool;
  args: JsonObject;
  effect: Effect;
  user: User;
  ruling: Ruling;
}

/**
 * The one gate for a call that has no result, passed before a person is asked and again just before each run.
 * It reads today's tool, role and rules, and changes nothing.
 */
export async function clearCall(
  services: Services,
  sql: Sql,
  job: JobRow,
  call: CallRow,
  { reconciled }: { reconciled: boolean },
): Promise<Cleared | { result: CallResult }> {
  const { args } = call;
  const tool = await findTool(services, sql, job, call.tool);
  if (!args || !tool || !(await isMadeFor(sql, call, tool))) return { result: toolChanged(call, tool) };

  const [user, groups] = await Promise.all([getUser(sql, job.userId), findSetGroups(sql, agentsOf(job))]);
  const policy = policyUnder(services, sql, job, user.role, groups);
  const ruling = await policy.ruleInFull(tool, args);
  // A deploy may have changed the effect since the call was made. The more careful of the two holds.
  const effects = new Set([call.effect, tool.effect]);
  const effect = effects.has('write') ? 'write' : effects.has('idempotent') ? 'idempotent' : 'read';
  const needing = (needs: Cleared['needs']): Cleared => ({ needs, tool, args, effect, user, ruling });
  const asking = (kind: CallQuestion) => needing(tool.definition.preview && !call.preview ? 'preview' : kind);

  const isStartedWrite = effect === 'write' && call.runs > 0;
  if (isStartedWrite && !reconciled) return needing('reconcile');
  if (ruling.action === 'deny') return { result: notRunAgain(call, denied(ruling)) };
  if (tool.name === REVIEW) return needing('review');
  const refusal = tool.subAgent && findSubAgentRefusal(services, job, user, tool.subAgent);
  if (refusal) return { result: notRunAgain(call, refusal) };
  const objection = await objectionTo(services, { sql, job, user, policy }, call);
  if (objection) return { result: objection };
  if (isStartedWrite && call.runs >= call.allowedRuns) return asking('unknown_outcome');
  if (!isStartedWrite && call.runs >= LIMITS.runsPerCall) return { result: gaveUp(call) };
  if (isSkipped(job, call)) return { result: notRun('skipped', 'a new message interrupted this turn.') };
  const asks = tool.isQuestion || policy.rule(tool, args).action === 'ask';
  if (!asks || isApproved(job, call, tool, ruling)) return needing(null);

  // A no to this very call outweighs a standing yes to calls like it.
  const result = await earlierDenial(sql, job, call);
  if (result) return { result };
  if (tool.isQuestion) return asking('question');
  return ruling.action === 'allow' ? needing(null) : asking('tool_call');
}

/** Whether the call's hash is that of its stored arguments and this tool, whose schema may have been reworded since. */
export async function isMadeFor(sql: Sql, { args, argsHash: hash }: CallRow, tool: ReadyTool): Promise<boolean> {
  return args !== null && matchesAnyWording(sql, tool, (worded) => argsHash(worded, args) === hash);
}

/** What an investigation or a maintenance attempt has against one of its own calls. */
async function objectionTo(
  services: Services,
  on: Omit<Host, 'agent' | 'playbook'>,
  call: CallRow,
): Promise<CallResult | undefined> {
  const agent = agentOf(services, on.job);
  if (agent?.playbook) return findObjection({ ...on, agent, playbook: agent.playbook }, call);
  const isActivation = agent?.info.maintains && call.tool === ATTEMPT_TOOLS.activate;
  return isActivation ? screenActivation(services, on.sql, on.job, call) : undefined;
}

/** An interrupt drops what has not happened yet, but not what a person approved. */
export function isSkipped(job: JobRow, call: CallRow): boolean {
  return isInterrupted(job) && !isOpenIntent(call) && !isApprovedByPerson(call);
}

export function toolChanged(call: CallRow, tool: ReadyTool | undefined): CallResult {
  const what = `the tool ${call.tool} was ${tool ? 'changed' : 'removed'} after this call was made`;
  if (isOpenIntent(call)) return mayHaveRun(`It was started, and ${what}.`);
  return notRun('skipped', `${what}.${tool ? ' Call it again if it is still needed.' : ''}`);
}

function gaveUp(call: CallRow): CallResult {
  const what = `It timed out or was cut off ${call.runs} times.`;
  return isOpenIntent(call) ? mayHaveRun(what) : { status: 'error', text: `Error: the call did not finish. ${what}` };
}

import type { JobPolicy } from '../../core/kernel/access/job-policy.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { InvestigationError } from '../../core/investigations/state.js';
import { checkIssued } from '../../core/investigations/machine.js';
import type { ReadyPlaybook } from '../../core/investigations/playbooks.js';
import type { PlanningContext } from '../../core/investigations/state.js';
import { isApprovedByPerson, notRunAgain } from '../../core/kernel/calls/call-state.js';
import type { JobError } from '../../core/kernel/jobs/jobs.js';
import { notRun, type CallResult } from '../../core/kernel/calls/results.js';
import type { User } from '../../core/kernel/access/users.js';
import type { CallRow } from '../../store/kernel/calls/calls.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { loadExperience } from '../../store/investigations/experience.js';
import { findInvestigation } from '../../store/investigations/investigations.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import { admitUserCode } from '../kernel/user-code/in-transaction.js';
import { loadJobSettings } from '../settings/load.js';
import { playbookFailed } from './opening.js';

/** An investigation's locked job, with the current playbook and policy. */
export interface Investigation {
  sql: Sql;
  job: JobRow;
  agent: ReadyAgent;
  playbook: ReadyPlaybook;
  user: User;
  policy: JobPolicy;
}

/** The playbook with the values of its settings that this investigation began with. */
export async function withSettings(
  sql: Sql,
  job: JobRow,
  agent: ReadyAgent,
  playbook: ReadyPlaybook,
): Promise<ReadyPlaybook> {
  return { ...playbook, settings: await loadJobSettings(sql, agent, job) };
}

export async function loadPlanningContext(
  investigation: Investigation,
  subject: string,
): Promise<PlanningContext | JobError> {
  const { sql, job, agent, playbook, user, policy } = investigation;
  const now = Date.now();
  const experience = await loadExperience(sql, job, subject);
  const denied = [...agent.tools.values()].flatMap((tool) => (policy.offers(tool) ? [] : tool.name));
  const { suppress = [] } = playbook.definition;
  const block = Array.isArray(suppress) ? undefined : admitUserCode(sql, 'suppress');
  if (block) return playbookFailed('suppress', block);
  try {
    const given: unknown = Array.isArray(suppress)
      ? suppress
      : suppress({ subject, user: { ...user }, now: new Date(now), settings: playbook.settings });
    if (given instanceof Promise) given.catch(() => {});
    if (!Array.isArray(given)) throw new Error('it must give a list of names, and not a promise');
    const suppressed = given.map(String);
    // A misspelt name would suppress nothing.
    const stray = suppressed.find((name) => !playbook.actions.has(name));
    if (stray !== undefined) throw new Error(`the playbook has no action ${stray}`);
    return { now, denied, suppressed, experience };
  } catch (error) {
    return playbookFailed('suppress', error);
  }
}

/** Returns a "skipped" result if the action may no longer start. The next step then plans again and logs the reason. */
export async function objectToAction(investigation: Investigation, call: CallRow): Promise<CallResult | undefined> {
  const skipped = (why: string) => notRunAgain(call, notRun('skipped', why));
  const state = (await findInvestigation(investigation.sql, investigation.job.id))?.state;
  if (!state) return skipped('the investigation has no state.');
  const context = await loadPlanningContext(investigation, state.subject);
  if ('code' in context) return skipped(context.message);
  try {
    checkIssued(investigation.playbook, state, context, isApprovedByPerson(call) || call.runs > 0);
    return undefined;
  } catch (error) {
    if (!(error instanceof InvestigationError)) throw error;
    return skipped(`${error.message}.`);
  }
}

import { describeVisibleCases } from '../../core/checks/descriptions.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { Briefing } from '../../core/kernel/agents/contexts.js';
import { findAgentOutline } from '../../core/kernel/agents/live-configs.js';
import { briefingOf, type Brief } from '../../core/maintenance/attempts/briefing.js';
import { FAILING_CHECK } from '../../core/maintenance/cases/cases.js';
import type { Release } from '../../core/releases/releases.js';
import { findAttempt, saveAttempt, type AttemptRow } from '../../store/maintenance/attempts.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { lockJob, type JobRow } from '../../store/kernel/jobs/jobs.js';
import { markUntrusted } from '../../store/kernel/jobs/untrusted.js';
import { claimCase } from '../../store/maintenance/cases/claims.js';
import { resolveEvidence } from '../../store/maintenance/cases/evidence.js';
import { listCaseSources } from '../../store/maintenance/cases/untrusted.js';
import { findHead } from '../../store/releases/releases.js';
import { handOverIfAnyConfig } from '../kernel/agents/hand-over.js';
import { withCurrentJob } from '../kernel/base/current-job.js';
import { agentTools } from '../kernel/calls/tools.js';
import { loadRelease } from '../releases/load.js';
import type { Services } from '../kernel/base/services.js';

/** A locked maintenance job, with the agent (`target`) and the release (`base`) that it repairs. */
export interface Attempt {
  sql: Sql;
  job: JobRow;
  row: AttemptRow;
  target: ReadyAgent;
  base: Release;
}

export async function attemptOf({ config }: Services, sql: Sql, job: JobRow): Promise<Attempt | undefined> {
  const row = await findAttempt(sql, job.id);
  const target = row && config.agents.get(row.agent);
  if (!row || !target?.info.maintenance) return undefined;
  return { sql, job, row, target, base: await loadRelease(sql, target, row.baseId) };
}

export const NO_ATTEMPT = 'this job has no case, or its agent is no longer maintained';

/** Runs a tool's work in one transaction. A late run, after the job has begun to end, changes nothing. */
export async function onAttempt<T>(
  services: Services,
  jobId: string,
  work: (attempt: Attempt) => Promise<T>,
): Promise<T> {
  return transact(services.db, async (sql) => {
    const job = await lockJob(sql, jobId);
    if (!job || job.ending) throw new Error('the job is ending');
    const attempt = await attemptOf(services, sql, job);
    if (!attempt) throw new Error(NO_ATTEMPT);
    return work(attempt);
  });
}

/** During a deploy, only some workers may have the agent that a job repairs. */
export async function handOverIfTargetIsElsewhere(services: Services, sql: Sql, target: string): Promise<void> {
  if (services.config.agents.has(target)) return;
  await handOverIfAnyConfig(services, sql, (config) => findAgentOutline(config, target) !== undefined);
}

const SKIP: Briefing = { text: null };

/** Claims the user's first ready case and loads its evidence. Without evidence or checks, no model is called. */
export function openAttempt(services: Services, { info, definition }: ReadyAgent): Promise<Briefing> {
  return withCurrentJob(services, null, async (sql, job) => {
    const held = job.ending ? undefined : await claimCase(sql, job, info.maintains ?? []);
    if (held) await handOverIfTargetIsElsewhere(services, sql, held.agent);
    const target = held && services.config.agents.get(held.agent);
    const head = target && (await findHead(sql, held.agent));
    if (!held || !target || !head) return SKIP;

    const { found, missing } = await resolveEvidence(sql, held);
    const lacking = [
      ...(found.length > 0 ? [] : missing.length > 0 ? missing : ['any evidence']),
      ...(target.checks ? [] : [FAILING_CHECK]),
    ];
    const attempt = (await findAttempt(sql, job.id)) ?? {
      jobId: job.id,
      caseId: held.id,
      agent: held.agent,
      baseId: head.releaseId,
      baseEpoch: head.epoch,
      workspace: { changes: {}, calls: [] },
      checked: [],
    };
    await saveAttempt(sql, { ...attempt, missing: lacking.length > 0 ? lacking : null });
    if (lacking.length > 0 || !target.checks) return SKIP;

    await markUntrusted(sql, job, await listCaseSources(sql, job.userId, [held.id]));
    const brief: Brief = {
      agent: held.agent,
      cause: held.cause,
      evidence: found,
      missing,
      base: await loadRelease(sql, target, attempt.baseId),
      configured: target.release,
      tools: agentTools(services, target).map(({ name, definition }) => ({
        name,
        description: definition.description,
      })),
      checks: describeVisibleCases(target.checks),
    };
    return { text: briefingOf(brief, definition.maintains?.briefing) };
  });
}

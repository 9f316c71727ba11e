import type { Agent } from '../../../core/kernel/agents/definitions.js';
import { messageOf } from '../../../core/kernel/base/errors.js';
import type { Conclusion, ConclusionContext } from '../../../core/kernel/agents/contexts.js';
import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { describeIssues } from '../../../core/kernel/base/validation.js';
import { answerOf } from '../../../store/kernel/jobs/closing.js';
import { getDraft, saveDraft } from '../../../store/kernel/jobs/drafts.js';
import { beginEnding } from '../../../store/kernel/jobs/endings.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { closeTries, openTry } from '../../../store/kernel/user-code/tries.js';
import { jobContext, runHook } from '../agents/contexts.js';
import { requireNewestAgent } from '../agents/hand-over.js';
import { agentOf } from '../agents/lookup.js';
import { withHeartbeats } from '../base/liveness.js';
import { withCurrentJob, type AtHead } from '../base/current-job.js';
import type { Services } from '../base/services.js';
import { jobCode, valueOf } from '../user-code/run.js';

/** Runs the agent's `conclude` function, and saves the result as a draft. It takes effect only when the job completes. */
export async function concludeJob(services: Services, { head }: AtHead): Promise<void> {
  await withHeartbeats(async () => {
    const { job, output, memo } = await withCurrentJob(services, head, async (sql, locked) => {
      await requireNewestAgent(services, sql, locked);
      if (!locked.ending) await openTry(sql, locked, 'conclude');
      return { job: locked, output: await answerOf(sql, locked), memo: (await getDraft(sql, locked)).memo };
    });
    const agent = agentOf(services, job);
    if (job.ending || !agent) return;
    const context = { ...(await jobContext(services, agent, job)), output, memo: structuredClone(memo) };
    const conclusion = await conclude(services, agent.definition, job, context);

    await withCurrentJob(services, null, async (sql, locked) => {
      await closeTries(sql, locked, 'conclude');
      if (locked.ending || locked.head !== head) return;
      if ('code' in conclusion) await beginEnding(sql, locked, { status: 'failed', error: conclusion });
      else await saveDraft(sql, locked, { ...(await getDraft(sql, locked)), conclusion });
    });
  });
}

async function conclude(
  services: Services,
  agent: Agent,
  job: JobRow,
  context: ConclusionContext,
): Promise<Conclusion | JobError> {
  const { config, features } = services;
  // Made first, because the agent's function could change its context.
  const checks = features.flatMap((feature) => feature.conclusionCheck?.(context) ?? []);
  const outcome = await runHook(services, jobCode(job, 'conclude'), () => agent.conclude?.(context));
  try {
    const parsed = config.conclusionSchema.safeParse(valueOf(outcome) ?? {});
    if (!parsed.success) throw new Error(describeIssues(parsed.error));
    for (const check of checks) check(parsed.data);
    return parsed.data;
  } catch (error) {
    const message = `the agent's conclude function failed (${shorten(messageOf(error), 600)}). Fix it, then retry the job.`;
    return { code: 'conclude_failed', message };
  }
}

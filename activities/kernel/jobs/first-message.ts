import { briefingSchema } from '../../../core/kernel/agents/conclusions.js';
import type { Agent } from '../../../core/kernel/agents/definitions.js';
import { messageOf } from '../../../core/kernel/base/errors.js';
import type { Briefing, JobContext } from '../../../core/kernel/agents/contexts.js';
import type { JobError } from '../../../core/kernel/jobs/jobs.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { checkSize, describeIssues } from '../../../core/kernel/base/validation.js';
import { saveDraft } from '../../../store/kernel/jobs/drafts.js';
import { beginEnding } from '../../../store/kernel/jobs/endings.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { appendUserMessage } from '../../../store/kernel/turns/transcript.js';
import { update } from '../../../store/kernel/base/update.js';
import { countHookTry, jobContext, runHook } from '../agents/contexts.js';
import { withHeartbeats } from '../base/liveness.js';
import { openAttempt } from '../../maintenance/opening.js';
import { onJob } from '../base/ownership.js';
import { agentGone, agentOf, type Services } from '../base/services.js';

/** The new head, or word that there is nothing for the model. Null if the job must stop. */
type Prompted = string | { skipsModel: true } | null;

/** Writes the first message of a job that was started without one. */
export async function writePrompt(services: Services): Promise<Prompted> {
  return withHeartbeats(async () => {
    const before = await onJob(services, null, async (sql, job) => {
      if (!job.prompted) await countHookTry(sql, job);
      return job;
    });
    if (before.prompted) return promptedOf(before);
    const agent = agentOf(services, before);
    const briefing = !agent
      ? agentGone(before)
      : before.isAttempt
        ? await openAttempt(services, agent)
        : await brief(agent.definition, before, await jobContext(services, agent, before));

    return onJob(services, null, async (sql, job) => {
      await countHookTry(sql, job, { isOver: true });
      if ('code' in briefing) await beginEnding(sql, job, { status: 'failed', error: briefing });
      else if (!job.prompted && !job.ending) {
        if (briefing.text !== null) await appendUserMessage(sql, job, briefing.text);
        await update(sql, 'jobs', job, { prompted: true, skipsModel: briefing.text === null });
        if (briefing.memo !== undefined) await saveDraft(sql, job, { memo: briefing.memo });
      }
      return promptedOf(job);
    });
  });
}

function promptedOf({ prompted, skipsModel, head }: JobRow): Prompted {
  return !prompted ? null : skipsModel ? { skipsModel } : head;
}

function plainPrompt(context: JobContext): string {
  const { events } = context;
  if (events.length === 0) return context.render('start');
  const lines = events.map(
    ({ id, source, type, receivedAt, excerpt }) => `${JSON.stringify({ id, source, type, receivedAt })} ${excerpt}`,
  );
  return context.render('events', { events: lines.join('\n') });
}

async function brief({ prompt = plainPrompt }: Agent, job: JobRow, context: JobContext): Promise<Briefing | JobError> {
  try {
    const given: unknown =
      typeof prompt === 'string' ? context.render('start') : await runHook(job, () => prompt(context));
    if (!given || (typeof given === 'string' && !given.trim())) throw new Error('it returned no text');
    const parsed = briefingSchema.safeParse(typeof given === 'string' ? { text: given } : given);
    if (!parsed.success) throw new Error(describeIssues(parsed.error));
    checkSize(parsed.data.text);
    return parsed.data;
  } catch (error) {
    const message = `the agent's prompt function failed (${shorten(messageOf(error), 600)}). Mend it, then retry the job.`;
    return { code: 'prompt_failed', message };
  }
}

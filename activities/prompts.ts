import type { Agent } from '../core/definitions.js';
import { messageOf } from '../core/errors.js';
import type { JobError } from '../core/jobs.js';
import { shorten } from '../core/text.js';
import type { User } from '../core/users.js';
import { checkSize } from '../core/validation.js';
import { within } from '../core/waiting.js';
import { beginEnding } from '../store/endings.js';
import { appendUserMessage } from '../store/transcript.js';
import { update } from '../store/update.js';
import { getUser } from '../store/users.js';
import { withHeartbeats } from './liveness.js';
import { onJob } from './ownership.js';
import { agentGone, agentOf, type Services } from './services.js';

/** Writes the first message of a job that was started without one. Returns the new head, or null if the job must stop. */
export async function writePrompt(services: Services): Promise<string | null> {
  return withHeartbeats(async () => {
    const before = await onJob(services, null, async (sql, job) => ({ job, user: await getUser(sql, job.userId) }));
    if (before.job.prompted) return before.job.head;
    const agent = agentOf(services, before.job);
    const prompt = agent ? await promptOf(agent.definition, before.user) : agentGone(before.job);

    return onJob(services, null, async (sql, job) => {
      if (typeof prompt !== 'string') await beginEnding(sql, job, { status: 'failed', error: prompt });
      else if (!job.prompted && !job.ending) {
        await appendUserMessage(sql, job, prompt);
        await update(sql, 'jobs', job, { prompted: true });
      }
      return job.prompted ? job.head : null;
    });
  });
}

async function promptOf(
  { prompt = 'Do your work, as your instructions say.' }: Agent,
  user: User,
): Promise<string | JobError> {
  try {
    const text: unknown = typeof prompt === 'string' ? prompt : await within(60_000, () => prompt({ user } as never));
    if (typeof text !== 'string' || !text.trim()) throw new Error('it returned no text');
    checkSize(text);
    return text;
  } catch (error) {
    const message = `the agent's prompt function failed (${shorten(messageOf(error), 600)}). Mend it, then retry the job.`;
    return { code: 'prompt_failed', message };
  }
}

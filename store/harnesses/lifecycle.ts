import { invalidRequest } from '../../core/kernel/base/errors.js';
import type { Sql } from '../kernel/base/database.js';
import { findJob, type JobSeed } from '../kernel/jobs/jobs.js';
import type { Lifecycle } from '../kernel/jobs/lifecycle.js';
import { getEntry } from '../kernel/turns/transcript.js';
import { findHarnessJob } from './jobs.js';

/** A harness keeps its own conversation, so it can go on only from the end of one of its own jobs. */
export const harnessesLifecycle: Lifecycle = {
  checkStart({ id, harness }, { from }) {
    if (harness && from?.turn !== undefined)
      throw invalidRequest(`${id} has a harness, which cannot go back to an earlier turn. Leave out from.turn.`);
  },
  async starting(sql, seed) {
    const { agent, base } = seed;
    if (agent.harness && base && !(await isOwnJob(sql, agent.id, base)))
      throw invalidRequest(
        `${agent.id} has a harness, which cannot read a job that it did not run. Put what it needs in the prompt.`,
      );
    return seed;
  },
};

/** A job that ended before anything ran counts too, because it has only its prompt. */
async function isOwnJob(sql: Sql, agent: string, { id, jobId }: NonNullable<JobSeed['base']>): Promise<boolean> {
  if ((await findJob(sql, jobId))?.agent !== agent) return false;
  return (await findHarnessJob(sql, jobId)) !== undefined || (await getEntry(sql, id)).message.role === 'user';
}

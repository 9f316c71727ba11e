import { invalidRequest } from '../../core/kernel/base/errors.js';
import { findJob } from '../kernel/jobs/jobs.js';
import type { Lifecycle } from '../kernel/jobs/lifecycle.js';

/** A harness keeps its own conversation, so it can go on only from the end of one of its own jobs. */
export const harnessesLifecycle: Lifecycle = {
  checkStart({ id, harness }, { from }) {
    if (harness && from?.turn !== undefined)
      throw invalidRequest(`${id} has a harness, which cannot go back to an earlier turn. Leave out from.turn.`);
  },
  async starting(sql, seed) {
    const { agent, base } = seed;
    if (agent.harness && base && (await findJob(sql, base.jobId))?.agent !== agent.id)
      throw invalidRequest(
        `${agent.id} has a harness, which cannot read another agent's job. Put what it needs in the prompt.`,
      );
    return seed;
  },
};

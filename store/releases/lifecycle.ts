import { jobKindOf } from '../../core/kernel/agents/info.js';
import type { JobKind } from '../../core/kernel/jobs/jobs.js';
import type { Sql } from '../kernel/base/database.js';
import { update } from '../kernel/base/update.js';
import type { Lifecycle } from '../kernel/jobs/lifecycle.js';
import { findHead } from './releases.js';

export const releasesLifecycle: Lifecycle = {
  /** A job keeps the release that was active when it started. */
  async starting(sql, seed) {
    const releaseId = await activeReleaseId(sql, seed.agent.id, jobKindOf(seed.agent));
    return { ...seed, columns: { ...seed.columns, releaseId } };
  },

  /** A retry uses the active release, because the old prompt may have caused the failure. */
  async reopened(sql, job) {
    const [before, releaseId] = [job.releaseId, await activeReleaseId(sql, job.agent, job.kind)];
    await update(sql, 'jobs', job, { releaseId });
    if (before && releaseId !== before) return `with the release ${releaseId} in place of ${before}`;
  },
};

async function activeReleaseId(sql: Sql, agent: string, kind: JobKind): Promise<string | null> {
  return kind === 'job' ? ((await findHead(sql, agent))?.releaseId ?? null) : null;
}

import type { Job } from '../../core/kernel/jobs/jobs.js';
import { LIVE_MS, queries, refetch, useApi } from '../api/hooks.js';

export function isLive(job: Job): boolean {
  return job.endedAt === null;
}

/** A cancel was applied and the job has not ended yet, or a cancel waits for a worker. */
export function isCancelling({ ending, pendingInterventions }: Job): boolean {
  return ending ? ending.status === 'cancelled' : pendingInterventions.some(({ kind }) => kind === 'cancel');
}

/** A finished job is still polled slowly, because someone may retry it. */
export function useJob(id: string) {
  const known = queries.getQueryData<Job>(['/jobs/:id', { id }, undefined]);
  return useApi('/jobs/:id', { params: { id }, every: !known || isLive(known) ? LIVE_MS : undefined });
}

export function refreshJob(id: string): void {
  refetch('/jobs/:id', { id });
  refetch('/approvals');
}

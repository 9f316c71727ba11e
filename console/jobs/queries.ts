import type { Job } from '../../core/kernel/jobs/jobs.js';
import type { Page } from '../../core/kernel/base/pages.js';
import { LIVE_MS, queries, useApi } from '../api/hooks.js';
import { path } from '../api/client.js';

export function isLive(job: Job): boolean {
  return job.endedAt === null;
}

/** A finished job is still read now and then, since someone may retry it. */
export function useJob(id: string) {
  const route = path`/jobs/${id}`;
  const known = queries.getQueryData<Job>([route, undefined]);
  return useApi<Job>(route, { every: !known || isLive(known) ? LIVE_MS : undefined });
}

export function refreshJob(id: string): void {
  for (const route of [path`/jobs/${id}`, '/approvals'])
    void queries.invalidateQueries({ queryKey: [route] }, { cancelRefetch: false });
}

export function useAgents() {
  return useApi<Page<{ id: string; maintains?: unknown }>>('/agents').data?.items ?? [];
}

import { useQuery } from '@tanstack/react-query';
import type { LintReport } from '../../core/notes/findings.js';
import type { NoteInfo, NoteScope } from '../../core/notes/notes.js';
import type { AgentStatus } from '../../core/passes/settings.js';
import { LIVE_MS, useApi } from '../api/hooks.js';
import { api } from '../api/client.js';

export type Finding = LintReport['findings'][number];

export interface Lint extends LintReport {
  agent: AgentStatus;
  jobId: string;
  at: string;
}

/** Reports can be 1 MiB, so they are polled slowly. A new pass triggers a refetch sooner; a job started by hand does not. */
const REPORT_MS = 60_000;

function isReport(output: unknown): output is LintReport {
  const { scope, findings, unreviewed } = (output ?? {}) as Partial<LintReport>;
  return (
    (scope === 'private' || scope === 'shared') &&
    typeof unreviewed === 'number' &&
    Array.isArray(findings) &&
    findings.every((each: Partial<Finding> | null) => typeof each?.path === 'string' && Array.isArray(each.related))
  );
}

async function lastReport(id: string) {
  const [job] = (await api.get('/jobs', { query: { agent: id, status: 'completed', limit: 1 } })).items;
  return job && isReport(job.output) ? [{ ...job.output, id, jobId: job.id, at: job.endedAt ?? job.createdAt }] : [];
}

/** The latest lint report for each scope. A lint agent may have any name, so it is recognised by its settings and output. */
export function useLints() {
  const agents = useApi('/agents', { every: 2 * LIVE_MS });
  const candidates = agents.data?.items.filter(({ mine, tools, events }) => mine && !events && tools.length === 0);
  const reports = useQuery({
    queryKey: ['lints', candidates?.map(({ id, mine }) => [id, mine?.lastPass])],
    queryFn: async () => (await Promise.all((candidates ?? []).map(({ id }) => lastReport(id)))).flat(),
    enabled: candidates !== undefined,
    placeholderData: (earlier) => earlier,
    staleTime: LIVE_MS,
    refetchInterval: REPORT_MS,
  });
  const latest = (scope: NoteScope): Lint | undefined => {
    const [report] = (reports.data ?? [])
      .filter((each) => each.scope === scope)
      .toSorted((a, b) => b.at.localeCompare(a.at));
    const agent = candidates?.find(({ id }) => id === report?.id);
    return report && agent && { ...report, agent };
  };
  return {
    data: reports.data && { private: latest('private'), shared: latest('shared') },
    error: agents.error ?? reports.error,
    refetch: () => (agents.error ? agents.refetch() : reports.refetch()),
  };
}

export function byPath(findings: Finding[] = []): Map<string, Finding[]> {
  const groups = new Map<string, Finding[]>();
  for (const finding of findings) {
    const group = groups.get(finding.path) ?? [];
    group.push(finding);
    groups.set(finding.path, group);
  }
  return groups;
}

export function hasChangedSince(lint: Lint, { writtenAt }: NoteInfo): boolean {
  return Date.parse(writtenAt) > Date.parse(lint.at);
}

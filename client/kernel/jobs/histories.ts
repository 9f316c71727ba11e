// Lists, terminates and deletes workflow runs in Temporal.
import { WorkflowNotFoundError, type WorkflowExecutionDescription } from '@temporalio/client';
import { callTemporal, grpcCodeOf, type Backend } from '../base/backend.js';

const NOT_FOUND = 5;
/** gRPC's PERMISSION_DENIED and UNIMPLEMENTED. */
const REFUSALS = new Set<number>([7, 12]);
/** A busy server can take longer than a call's deadline for its default page of 1,000. */
const PAGE_SIZE = 100;

interface Run {
  workflowId: string;
  /** Default the latest. */
  runId?: string;
}

/** Queries Temporal's visibility store, which is eventually consistent. */
export async function listRuns(backend: Backend, query: string): Promise<Run[]> {
  const { namespace } = backend.settings;
  const runs: Run[] = [];
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await callTemporal(backend, ({ workflowService }) =>
      workflowService.listWorkflowExecutions({ namespace, query, pageSize: PAGE_SIZE, nextPageToken }),
    );
    for (const { execution } of page.executions)
      if (execution?.workflowId && execution.runId)
        runs.push({ workflowId: execution.workflowId, runId: execution.runId });
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
  return runs;
}

export function oneOf(field: string, values: string[]): string {
  return `${field} IN (${values.map((value) => JSON.stringify(value)).join(', ')})`;
}

export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError || grpcCodeOf(error) === NOT_FOUND) return undefined;
  throw error;
}

/** Describes the latest run, unless `runId` is given. Unlike `listRuns`, it is always up to date. */
export function describeRun(
  backend: Backend,
  id: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  return callTemporal(backend, ({ workflow }) => workflow.getHandle(id, runId).describe()).catch(ignoreNotFound);
}

/** Temporal deletes a running workflow by terminating it first, so for a moment it looks terminated. */
export async function isBeingDeleted(backend: Backend, { workflowId, runId }: Run): Promise<boolean> {
  const request = { namespace: backend.settings.namespace, execution: { workflowId, runId }, maximumPageSize: 1 };
  const page = await callTemporal(backend, ({ workflowService }) =>
    workflowService.getWorkflowExecutionHistoryReverse(request),
  ).catch(ignoreNotFound);
  const termination = page?.history?.events?.[0]?.workflowExecutionTerminatedEventAttributes;
  return !page || termination?.reason === 'Delete workflow execution';
}

export async function terminate(backend: Backend, { workflowId, runId }: Run, reason: string): Promise<void> {
  await callTemporal(backend, ({ workflow }) => workflow.getHandle(workflowId, runId).terminate(reason)).catch(
    ignoreNotFound,
  );
}

/** Terminates these jobs' workflows and deletes all their runs. Returns false if Temporal does not permit it. */
export async function deleteHistories(backend: Backend, jobIds: string[]): Promise<boolean> {
  const { namespace } = backend.settings;
  const latest = jobIds.map((workflowId): Run => ({ workflowId }));
  const remove = (workflowExecution: Run) =>
    callTemporal(backend, ({ workflowService }) =>
      workflowService.deleteWorkflowExecution({ namespace, workflowExecution }),
    ).catch(ignoreNotFound);
  try {
    await Promise.all(latest.map((run) => terminate(backend, run, 'Its user was deleted.')));
    const listed = await listRuns(backend, oneOf('WorkflowId', jobIds));
    for (const runs of [latest, listed]) await Promise.all(runs.map(remove));
    return true;
  } catch (error) {
    if (REFUSALS.has(grpcCodeOf(error) ?? 0)) return false;
    throw error;
  }
}

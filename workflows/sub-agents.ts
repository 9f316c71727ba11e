import {
  CancellationScope,
  ChildWorkflowFailure,
  condition,
  executeChild,
  isCancellation,
  sleep,
} from '@temporalio/workflow';
import type { JobInput, SubJob } from '../core/protocol.js';
import type { JobState } from './state.js';

/** Runs a sub-agent's job as a child workflow until it closes. How it came out is in Postgres, for the next step to read. */
export async function runSubAgent(state: JobState, { id, agent, attempt }: SubJob): Promise<void> {
  const input: JobInput = { agent, user: state.user, attempt };
  const scope = new CancellationScope();
  let isClosed = false;
  const closed = scope
    .run(() =>
      executeChild('job', {
        workflowId: id,
        args: [input],
        staticSummary: `\`${agent}\` as a sub-agent of \`${state.agent}\``,
        cancellationType: 'WAIT_CANCELLATION_COMPLETED',
        parentClosePolicy: 'TERMINATE',
      }),
    )
    .then(
      () => true,
      (error: unknown) => error instanceof ChildWorkflowFailure || isCancellation(error),
    )
    .finally(() => (isClosed = true));

  await condition(() => isClosed || state.facts.ending);
  if (!isClosed) scope.cancel();
  // It could not start: its run from before a retry is still being terminated.
  if (!(await closed)) await sleep('1s', { summary: 'Wait for the earlier run of a sub-agent to close' });
}

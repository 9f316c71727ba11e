import { CancellationScope, condition, getExternalWorkflowHandle, sleep, startChild } from '@temporalio/workflow';
import { NUDGE, type JobInput, type SubAgentJob } from '../../core/kernel/jobs/protocol.js';
import type { JobState } from './state.js';

/** Runs a sub-agent's job as a child workflow, and waits for it to close. The next step reads its result from Postgres. */
export async function runSubAgent(state: JobState, { id, agent, attempt, kind = 'job' }: SubAgentJob): Promise<void> {
  const input: JobInput = { agent, user: state.user, attempt };
  const scope = new CancellationScope();
  let nudgedAt = state.commands;
  const child = await scope
    .run(() =>
      startChild(kind, {
        workflowId: id,
        args: [input],
        staticSummary: `\`${agent}\` as a sub-agent of \`${state.agent}\``,
        cancellationType: 'WAIT_CANCELLATION_COMPLETED',
        parentClosePolicy: 'TERMINATE',
      }),
    )
    .catch(() => undefined);
  // The start fails while the sub-agent's run from before a retry is still being terminated.
  if (!child) return sleep('1s', { summary: 'Wait for the earlier run of a sub-agent to close' });

  let isClosed = false;
  const onClosed = () => (isClosed = true);
  const closed = child.result().then(onClosed, onClosed);
  for (;;) {
    await condition(() => isClosed || state.facts.ending || state.commands !== nudgedAt);
    if (isClosed || state.facts.ending) break;
    nudgedAt = state.commands;
    // Signal the workflow id, because the child may have continued as new. Errors are ignored: it may have just closed.
    await getExternalWorkflowHandle(id)
      .signal(NUDGE)
      .catch(() => {});
  }
  if (!isClosed) scope.cancel();
  await closed;
}

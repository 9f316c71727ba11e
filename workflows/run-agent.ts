// The entry point `longwatch/workflow`. It is bundled with a user's own workflows, so it imports only Temporal and constants.
import {
  ApplicationFailure,
  CancellationScope,
  ChildWorkflowCancellationType,
  ChildWorkflowFailure,
  executeChild,
  getExternalWorkflowHandle,
  isCancellation,
  ParentClosePolicy,
  proxyActivities,
  uuid4,
} from '@temporalio/workflow';
import { DEFAULT_INSTALLATION, type JobInput, type JobOutput } from '../core/kernel/jobs/protocol.js';

export interface RunAgentOptions {
  /** The id of the user whose permissions the agent acts with. @default 'admin' */
  user?: string;
  /** The job's first message. It is stored in Temporal's history. @default what the agent's `prompt` gives */
  prompt?: string;
  /** The `name` in Longwatch's config, which is the task queue of its workers. @default 'longwatch' */
  taskQueue?: string;
}

/** How a job ended. Only a completed job has an output. */
export type AgentResult<Output = unknown> = { jobId: string } & (
  | { status: 'completed'; output: Output }
  | { status: 'failed' | 'cancelled'; output: null; error: { code: string; message: string } }
);

/**
 * Runs an agent or a playbook as a child of the calling workflow, and waits until its job has ended. A job that failed, or
 * that a person cancelled, is a result too. If the caller is cancelled, the job is cancelled, and this throws once it has ended.
 *
 * `Output` is the type of the agent's `output` schema, as in `runAgent<z.infer<typeof verdict>>(…)`.
 */
export async function runAgent<Output = unknown>(
  agent: string,
  { user, prompt, taskQueue = DEFAULT_INSTALLATION }: RunAgentOptions = {},
): Promise<AgentResult<Output>> {
  const jobId = `job_${uuid4().replaceAll('-', '').slice(-20)}`;
  const input: JobInput = { agent, user, prompt };
  const scope = CancellationScope.current();
  let failure: ChildWorkflowFailure | undefined;
  try {
    await executeChild('job', {
      workflowId: jobId,
      taskQueue,
      args: [input],
      staticSummary: `\`${agent}\`${user ? ` for \`${user}\`` : ''}`,
      cancellationType: ChildWorkflowCancellationType.WAIT_CANCELLATION_COMPLETED,
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    });
  } catch (error) {
    // This throws the cancellation, even if the job failed while it was being cancelled.
    if (scope.consideredCancelled) await scope.cancelRequested;
    if (!(error instanceof ChildWorkflowFailure)) throw error;
    failure = error;
  }

  // The output comes through an activity of the caller, so that it stays out of the job's own history.
  const { readJobOutput } = proxyActivities<{ readJobOutput(input: { jobId: string }): Promise<JobOutput | null> }>({
    taskQueue,
    summary: `Read the output of ${agent}`,
    startToCloseTimeout: '1m',
    retry: { maximumInterval: '1m' },
  });
  const ended = await readJobOutput({ jobId }).catch(async (error: unknown) => {
    // A job that was restarted is no longer a child, so it is cancelled by its id. If it has ended, that fails harmlessly.
    if (isCancellation(error))
      await CancellationScope.nonCancellable(() => getExternalWorkflowHandle(jobId).cancel()).catch(() => {});
    throw error;
  });
  // No job was made, as for an unknown agent or user. The child's failure says why.
  if (!ended)
    throw (
      failure ??
      ApplicationFailure.nonRetryable(
        `The output of ${jobId} cannot be read: the job was deleted, or an older worker started it. It may have run.`,
        'not_found',
      )
    );
  return { jobId, ...ended } as AgentResult<Output>;
}

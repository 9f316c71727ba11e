import { setTimeout as sleep } from 'node:timers/promises';
import { asyncLocalStorage, Context, getClient } from '@temporalio/activity';
import { WorkflowNotFoundError } from '@temporalio/client';
import pLimit from 'p-limit';
import { HARNESS_CALLED } from '../../core/harnesses/protocol.js';
import { STOP_REASONS, type StopReason } from '../../core/harnesses/stops.js';
import { retry } from '../../core/kernel/base/backoff.js';
import { isCurrentRun } from '../../store/harnesses/jobs.js';
import { currentRun, withCurrentJob, type JobWork } from '../kernel/base/current-job.js';
import { retryThroughOutages } from '../kernel/base/liveness.js';
import type { Services } from '../kernel/base/services.js';
import type { StartedRun } from './starts.js';

const RETRY_MS = 500;
const REJECT_AFTER_MS = 10;

/** One call of a harness's `run`: its signal, and the only ways in which it reaches Postgres and its workflow. */
export class Run {
  stopReason: StopReason | undefined;
  /** An error of Longwatch's own. The activity fails with it. */
  internalError: { error: unknown } | undefined;
  /** An error of the harness's. The job fails with it. */
  harnessError: { error: unknown } | undefined;
  /** The harness's `run` has returned, and only calls that it did not await are left. */
  hasReturned = false;
  /** The ids of the calls of its own tools that this run is starting or running. */
  readonly ownCalls = new Set<string>();
  /** Those of them that may be changing something. */
  readonly ownWrites = new Set<string>();
  /** The number of the last injected message that the run has been given. */
  heardMessages: number;
  /** The keys of the calls whose results the run has got since it last saved. */
  readonly receivedKeys = new Set<string>();
  /** Keeps the log in the order in which the harness asked, even if it does not await. */
  readonly inOrder = pLimit(1);

  readonly #controller = new AbortController();
  readonly #context = Context.current();
  readonly #workflow = currentRun();
  readonly #pending = new Set<Promise<unknown>>();

  constructor(
    readonly services: Services,
    readonly start: StartedRun,
  ) {
    this.heardMessages = start.stored.handledMessages;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Returns the error that the signal has aborted with. */
  stop(reason: StopReason): unknown {
    this.stopReason ??= reason;
    this.#controller.abort(new DOMException(`The harness was stopped: ${STOP_REASONS[reason]}.`, 'AbortError'));
    return this.signal.reason;
  }

  fail(error: unknown): void {
    if (!this.signal.aborted) this.harnessError = { error };
    this.stop('failed');
  }

  /**
   * Runs one of the host's methods. The harness may call it from any callback, so the activity's context is restored.
   * It may also not await it, and an unhandled rejection would end the worker. It may even catch every error and call
   * again, which would block the worker's event loop if a rejection came at once.
   */
  track<T>(work: () => Promise<T>): Promise<T> {
    const promise = asyncLocalStorage
      .run(this.#context, async () => work())
      .catch(async (error: unknown) => {
        await sleep(REJECT_AFTER_MS);
        throw error;
      });
    const forget = () => this.#pending.delete(settled);
    const settled: Promise<unknown> = promise.then(forget, forget);
    this.#pending.add(settled);
    return promise;
  }

  async untilIdle(): Promise<void> {
    while (this.#pending.size > 0) await Promise.all(this.#pending);
  }

  /** Waits out an outage. Any other error stops the run, so that the harness cannot catch it and go on. */
  async guarded<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await retryThroughOutages(this.services, work);
    } catch (error) {
      if (!this.signal.aborted) this.internalError = { error };
      throw this.stop('failed');
    }
  }

  /** A transaction that locks the job. It writes nothing once the job has ended, or another run has taken over. */
  commit<T>(work: JobWork<T>): Promise<T> {
    return this.guarded(() =>
      withCurrentJob(this.services, null, async (sql, job) => {
        if (job.endedAt || !(await isCurrentRun(sql, job.id, this.start.stored.run))) throw this.stop('superseded');
        return work(sql, job);
      }),
    );
  }

  /** If the run stops first, the workflow looks for new calls anyway. */
  async tellWorkflow(): Promise<void> {
    const handle = getClient().workflow.getHandle(this.#workflow.jobId, this.#workflow.runId);
    const send = () => getClient().withAbortSignal(this.signal, () => handle.signal(HARNESS_CALLED));
    const nextDelayMs = (error: unknown) =>
      this.signal.aborted || error instanceof WorkflowNotFoundError ? undefined : RETRY_MS;
    await retry(send, nextDelayMs).catch(() => this.stop('superseded'));
  }
}

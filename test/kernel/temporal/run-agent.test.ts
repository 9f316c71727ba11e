import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { z } from 'zod';
import { STALL_TOLERANCE } from '../../../workers/worker.js';
import { afterTest } from '../../support/cleanup.js';
import { call, desk, spyTool, uniqueName } from '../../support/longwatch.js';
import { historyTextOf } from '../../support/temporal-ui.js';
import { until } from '../../support/until.js';

let bundle;

/** Longwatch, and beside it a user's own Temporal worker on another task queue. */
async function withOwnWorker(script, agent = {}) {
  const lw = await desk(script, agent);
  const workflowsPath = fileURLToPath(new URL('own-workflows.js', import.meta.url));
  bundle ??= await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  const taskQueue = uniqueName('own');
  let stop;
  async function startOwnWorker() {
    const connection = await NativeConnection.connect(lw.backend.settings.connection);
    const options = { connection, taskQueue, workflowBundle: bundle, maxCachedWorkflows: 0 };
    const worker = await Worker.create({ ...STALL_TOLERANCE, ...options });
    const running = worker.run().finally(() => connection.close());
    stop = () => (worker.getState() === 'RUNNING' && worker.shutdown(), running);
  }
  await startOwnWorker();
  afterTest(() => stop());

  const start = (type, ...args) => lw.temporal.workflow.start(type, { workflowId: uniqueName(), taskQueue, args });
  const run = (options = {}, name = 'desk') => start('caller', name, { prompt: 'Go.', taskQueue: lw.name, ...options });
  const childOf = (handle) => until(async () => (await handle.describe()).raw.pendingChildren[0]?.workflowId);
  async function parked() {
    const handle = await run();
    const jobId = await childOf(handle);
    await until(() => lw.client.getJob(jobId).catch(() => undefined));
    return { handle, jobId, approval: (await lw.parked(jobId))[0] };
  }
  return { lw, start, run, parked, startOwnWorker, stopOwnWorker: () => stop() };
}

describe("runAgent, in a user's own workflow (scripted model)", () => {
  it("gives the typed output of a child that ran as the user, and keeps it out of the job's history", async () => {
    const output = z.object({ verdict: z.string() });
    const { lw, run, start } = await withOwnWorker(['{"verdict":"SECRET"}'], { output });
    const user = (await lw.client.createUser({ id: uniqueName() })).id;

    const handle = await run({ user });
    const { jobId, ...result } = await handle.result();

    assert.deepEqual(result, { status: 'completed', output: { verdict: 'SECRET' } });
    assert.equal((await lw.client.as(user).getJob(jobId)).user, user);
    assert.equal(lw.requests[0].messages[0].text, 'Go.');
    const { parentExecution } = await lw.temporal.workflow.getHandle(jobId).describe();
    assert.equal(parentExecution.workflowId, handle.workflowId);
    assert.doesNotMatch(await historyTextOf(lw, jobId), /SECRET/);
    assert.equal(await (await start('snooper', jobId, lw.name)).result(), null);
  });

  it('passes on a cancel, and cancels the job if its caller is terminated', async () => {
    const pay = spyTool();
    const { lw, parked } = await withOwnWorker([call('pay'), 'Done.'], { tools: { pay: pay.tool } });
    const [cancelled, terminated] = await Promise.all([parked(), parked()]);

    await Promise.all([cancelled.handle.cancel(), terminated.handle.terminate()]);

    await assert.rejects(cancelled.handle.result());
    assert.equal((await cancelled.handle.describe()).status.name, 'CANCELLED');
    assert.equal((await lw.client.getJob(cancelled.jobId)).status, 'cancelled');
    assert.equal((await lw.ended(terminated.jobId)).status, 'cancelled');
    assert.equal(pay.runs.length, 0);
  });

  it('passes on a cancel to a job whose workflow was restarted, and is no longer its child', async () => {
    const { lw, parked, startOwnWorker, stopOwnWorker } = await withOwnWorker(() => call('pay'), {
      tools: { pay: spyTool().tool },
    });
    const { handle, jobId } = await parked();
    // With the caller's worker away, the job is live again before the caller hears that its child has closed.
    await stopOwnWorker();
    await lw.temporal.workflow.getHandle(jobId).terminate();
    await lw.ended(jobId);
    await lw.client.retryJob(jobId);
    await startOwnWorker();
    await until(async () => (await handle.describe()).raw.pendingActivities[0]?.lastFailure);

    await handle.cancel();

    assert.equal((await lw.ended(jobId)).status, 'cancelled');
  });

  it('waits for an approval, and returns a job that a person cancelled or terminated', async () => {
    const { lw, parked } = await withOwnWorker([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
    const jobs = await Promise.all([parked(), parked(), parked(), parked()]);
    const [approved, cancelled, cancelledInTemporal, terminated] = jobs;

    await lw.answer(approved.approval, 'approve');
    await lw.client.intervene(cancelled.jobId, { kind: 'cancel' });
    await lw.temporal.workflow.getHandle(cancelledInTemporal.jobId).cancel();
    await lw.temporal.workflow.getHandle(terminated.jobId).terminate();

    const results = await Promise.all(jobs.map(({ handle }) => handle.result()));
    assert.deepEqual(
      results.map(({ status, output }) => [status, output]),
      [
        ['completed', 'Done.'],
        ['cancelled', null],
        ['cancelled', null],
        ['failed', null],
      ],
    );
  });

  it('returns the error of a job that failed, and throws if there is no job or its output is too large', async () => {
    const script = ({ messages }) => (messages[0].text === 'Go.' ? 'no JSON' : JSON.stringify('x'.repeat(1_100_000)));
    const { run } = await withOwnWorker(script, { output: z.string() });
    const causeOf = async (handle) => (await (await handle).result().catch((error) => error)).cause.cause.type;

    const { status, error } = await (await run()).result();

    assert.deepEqual([status, error.code], ['failed', 'invalid_output']);
    assert.equal(await causeOf(run({}, 'nobody')), 'unknown_agent');
    assert.equal(await causeOf(run({ user: 'nobody' })), 'unknown_user');
    assert.equal(await causeOf(run({ prompt: 'Say a lot.' })), 'output_too_large');
  });
});

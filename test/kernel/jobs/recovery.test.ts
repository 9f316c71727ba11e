import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { call, desk, spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

/** Resets as Temporal UI does, to the first workflow task or the last. Gives the new run's id. */
async function reset({ temporal, history }, id, which) {
  const tasks = (await history(id)).events.filter((event) => event.workflowTaskCompletedEventAttributes);
  const { runId } = await temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: id },
    workflowTaskFinishEventId: tasks.at(which === 'first' ? 0 : -1).eventId,
    requestId: randomUUID(),
    reason: 'test',
  });
  return runId;
}

const WAYS = {
  terminated: { code: 'terminated', end: (lw, id) => lw.temporal.workflow.getHandle(id).terminate() },
  'reset to its start': { code: 'reset_unsupported', end: (lw, id) => reset(lw, id, 'first') },
  'reset to its last step': { code: 'reset_unsupported', end: (lw, id) => reset(lw, id, 'last') },
};

describe('recovery (scripted model)', () => {
  for (const [way, { code, end }] of Object.entries(WAYS)) {
    it(`repeats no effect and reopens no decision when a job is ${way}, parked or mid-write, and retried`, async () => {
      const pay = spyTool({ run: ({ hang }) => (hang ? new Promise(() => {}) : 'paid') });
      const script = ({ turn, messages }) =>
        [call('pay'), call('pay', { hang: messages[0].text === 'hang' }), 'Done.'][turn - 1];
      const lw = await desk(script, { tools: { pay: pay.tool } });
      const runsOf = (id) => pay.runs.filter(({ ctx }) => ctx.jobId === id).length;
      const statuses = async (job) =>
        (await lw.client.listApprovals({ job })).items.map(({ status }) => status).toReversed();
      const [parked, writing] = [await lw.start(), await lw.start('hang')];
      for (const id of [parked, writing, writing]) await lw.answer((await lw.parked(id))[0], 'approve');
      await lw.parked(parked);
      await until(() => runsOf(writing) === 2);

      for (const id of [parked, writing]) await end(lw, id);

      for (const id of [parked, writing]) {
        const job = await lw.ended(id);
        assert.deepEqual([job.status, job.error.code], ['failed', code]);
        await until(async () => (await lw.temporal.workflow.getHandle(id).describe()).status.name !== 'RUNNING');
        assert.equal((await lw.client.retryJob(id)).target.attempt, 2);
      }
      assert.equal((await lw.ended(parked)).status, 'completed');
      assert.deepEqual([runsOf(parked), await statuses(parked)], [1, ['approved', 'cancelled']]);

      // The open intent is settled before the model is called again.
      const [question] = await lw.parked(writing);
      assert.deepEqual([question.kind, (await lw.client.getJob(writing)).usage.turns], ['unknown_outcome', 2]);
      await lw.answer(question, 'deny');
      assert.equal((await lw.ended(writing)).status, 'completed');
      assert.deepEqual([runsOf(writing), await statuses(writing)], [2, ['approved', 'approved', 'denied']]);
      assert.deepEqual(
        (await lw.log(writing, 'tool_result')).map(({ status }) => status),
        ['ok', 'unknown'],
      );
    });
  }

  it('gives a retried job the result of a write that finished after the job was terminated', async () => {
    const finish = gate();
    const pay = spyTool({ approval: false, run: () => finish.opened.then(() => 'paid') });
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });
    const id = await lw.start();
    await until(() => pay.runs.length);
    await lw.temporal.workflow.getHandle(id).terminate();
    await lw.ended(id);

    finish.open();
    await until(async () => (await lw.client.getCall(id, pay.runs[0].ctx.idempotencyKey)).output);
    await lw.client.retryJob(id);
    await lw.ended(id);

    assert.deepEqual([pay.runs.length, lw.results()[0].text], [1, 'paid']);
  });

  it('leaves a finished job as it was when it is reset, and fails the new run', async () => {
    const pay = spyTool({ approval: false });
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });
    const job = await lw.ended(await lw.start());
    await lw.temporal.workflow.getHandle(job.id).result();

    const runId = await reset(lw, job.id, 'first');

    await assert.rejects(
      lw.temporal.workflow.getHandle(job.id, runId).result(),
      ({ cause }) => cause.type === 'reset_unsupported' && /retry/.test(cause.message),
    );
    assert.deepEqual([await lw.client.getJob(job.id), pay.runs.length], [job, 1]);
  });

  it('does not run a job afresh when its workflow is reset after its rows were pruned', async () => {
    const pay = spyTool({ approval: false });
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });
    const { id } = await lw.ended(await lw.start());
    await lw.temporal.workflow.getHandle(id).result();
    await lw.db`delete from longwatch.jobs where id = ${id}`;

    const run = lw.temporal.workflow.getHandle(id, await reset(lw, id, 'first'));

    await assert.rejects(run.result(), ({ cause }) => cause.type === 'reset_unsupported');
    assert.equal(pay.runs.length, 1);
  });

  it('retries a failed job from its last committed turn, once, and refuses any other', async () => {
    let isDown = true;
    const pay = spyTool({ approval: false });
    const script = ({ turn }) => (turn === 1 ? call('pay') : isDown ? Promise.reject(new Error('down')) : 'Done.');
    const lw = await desk(script, { tools: { pay: pay.tool }, modelRetries: { max: 2, firstDelay: '1ms' } });
    const failed = await lw.ended(await lw.start());
    assert.deepEqual([failed.status, failed.target.attempt, lw.requests.length], ['failed', 3, 4]);
    assert.match(failed.error.message, /down.*after 3 tries/);

    isDown = false;
    const retries = await Promise.allSettled([lw.client.retryJob(failed.id), lw.client.retryJob(failed.id)]);
    const job = await lw.ended(failed.id);

    assert.deepEqual(retries.map(({ reason }) => reason?.code).filter(Boolean), ['not_retryable']);
    assert.deepEqual(
      [job.status, job.error, job.target.attempt, job.usage.turns, pay.runs.length],
      ['completed', null, 4, 2, 1],
    );
    assert.notEqual(job.target.runId, failed.target.runId);
  });

  it('carries on from an earlier job, and forks from a turn, without running its calls again', async () => {
    const pay = spyTool();
    const lw = await desk(({ turn }) => (turn === 1 ? call('pay') : `Reply ${turn}.`), { tools: { pay: pay.tool } });
    const seen = () => lw.requests.at(-1).messages.map(({ text }) => text);
    const first = await lw.start('First.');
    const [approval] = await lw.parked(first);
    for (const from of [{ job: first }, { job: first, turn: 1 }]) {
      await assert.rejects(lw.client.startJob({ agent: 'desk', from }), { code: 'job_not_finished' });
    }
    await lw.answer(approval, 'approve');
    await lw.ended(first);

    const followUp = await lw.ended(
      (await lw.client.startJob({ agent: 'desk', prompt: 'And then?', from: { job: first } })).id,
    );
    assert.deepEqual(seen(), ['First.', '', 'done', 'Reply 2.', 'And then?']);
    const fork = await lw.ended((await lw.client.startJob({ agent: 'desk', from: { job: first, turn: 1 } })).id);
    assert.deepEqual(seen(), ['First.', '', 'done']);

    assert.deepEqual(
      [followUp.output, followUp.usage.turns, fork.output, pay.runs.length],
      ['Reply 3.', 1, 'Reply 2.', 1],
    );
    assert.deepEqual((await lw.client.listApprovals({ job: fork.id })).items, []);
    await assert.rejects(lw.client.startJob({ agent: 'desk', from: { job: first, turn: 9 } }), {
      code: 'invalid_request',
    });
  });

  it('gives one user one job for a requestId, and two users two', async () => {
    const lw = await desk(['Done.']);
    const other = lw.client.as((await lw.client.createUser({ id: uniqueName() })).id);
    const request = { agent: 'desk', prompt: 'Go.', requestId: uniqueName() };

    const [one, again, theirs] = await Promise.all([
      lw.client.startJob(request),
      lw.client.startJob(request),
      other.startJob(request),
    ]);
    await Promise.all([lw.ended(one.id), other.waitForJob(theirs.id)]);

    assert.equal(again.id, one.id);
    assert.notEqual(theirs.id, one.id);
    assert.equal(lw.requests.length, 2);
  });

  it("creates the row of a job that someone's own workflow or Schedule starts, and names what is wrong with a bad start", async () => {
    const lw = await desk(({ messages }) => `Heard: ${messages[0].text}`, {
      prompt: ({ user }) => `Own prompt for ${user.id}`,
    });
    const execute = (input, workflowId = uniqueName()) =>
      lw.temporal.workflow.execute('job', { workflowId, taskQueue: lw.name, args: [input] }).then(
        async () => (await lw.client.getJob(workflowId)).output,
        ({ cause }) => cause.type,
      );

    const taken = uniqueName('a/b ');
    assert.equal(await execute({ agent: 'desk', prompt: 'Hello' }, taken), 'Heard: Hello');
    assert.equal(await execute({ agent: 'desk' }), 'Heard: Own prompt for admin');
    assert.equal(await execute({ agent: 'desk' }, taken), 'reset_unsupported');
    assert.equal(await execute({ agent: 'nobody' }), 'unknown_agent');
    assert.equal(await execute({ agent: 'desk', user: 'nobody' }), 'unknown_user');
    assert.equal(await execute('desk'), 'invalid_request');
  });
});

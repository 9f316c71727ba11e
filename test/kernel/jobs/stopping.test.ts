import assert from 'node:assert/strict';
import { formatJob } from '../../../cli/kernel/jobs/views.js';
import { call, desk, recordingModel, spyTool } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

describe('a job that is stopping (scripted model)', () => {
  it("names the write that it waits for, also a sub-agent's, and keeps its status until it ends", async () => {
    const bank = gate();
    const refund = spyTool({ run: () => bank.opened });
    const clerk = {
      model: recordingModel([call('refund')]).model,
      instructions: 'Pay.',
      tools: { refund: refund.tool },
    };
    const lw = await desk(
      [call('ask', { prompt: 'Refund it.' })],
      { tools: { ask: { agent: 'clerk' } } },
      { agents: { clerk } },
    );
    const id = await lw.start();
    const child = await until(async () => (await lw.log(id, 'progress')).find(({ jobId }) => jobId)?.jobId);
    await lw.answer((await lw.parked(child))[0], 'approve');
    await until(() => refund.runs.length === 1);
    assert.equal((await lw.client.getJob(id)).ending, null);

    await lw.client.intervene(id, { kind: 'cancel' });

    const stopping = (await lw.client.listJobs()).items.filter((job) => job.id === id || job.parent === id);
    const expected = ['running', { status: 'cancelled', waitsFor: ['refund'] }];
    assert.deepEqual(
      stopping.map(({ status, ending }) => [status, ending]),
      [expected, expected],
    );
    assert.match(formatJob(stopping[1]), /cancelling\n.*\nIt ends when its running writes have finished: refund\.$/);
    bank.open();
    const { status, ending } = await lw.ended(id);
    assert.deepEqual([status, ending], ['cancelled', null]);
  });
});

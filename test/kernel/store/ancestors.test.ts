import assert from 'node:assert/strict';
import { findSpentLimit } from '../../../store/kernel/jobs/budgets.js';
import { findJob, isPaused, listLiveChildren, lockJob } from '../../../store/kernel/jobs/jobs.js';
import { call, desk, recordingModel, spyTool } from '../../support/longwatch.js';

describe("a sub-agent's row (scripted model)", () => {
  it("is held to its parent's budget and pause, however it was read", async () => {
    const clerk = { model: recordingModel([call('pay')]).model, instructions: 'Pay.', tools: { pay: spyTool().tool } };
    const tools = { ask: { agent: 'clerk' } };
    const lw = await desk([call('ask', { prompt: 'Pay it.' })], { tools }, { agents: { clerk } });
    const id = await lw.start();
    const [{ jobId }] = await lw.parked(id);
    await lw.client.intervene(id, { kind: 'update_budget', maxTurns: 1 });
    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });

    const { rows } = await lw.db.begin(async (sql) => ({
      rows: [
        await lockJob(sql, jobId),
        await findJob(sql, jobId),
        ...(await listLiveChildren(sql, await lockJob(sql, id))),
      ],
    }));

    assert.equal(rows.length, 3);
    for (const row of rows) assert.deepEqual([findSpentLimit(row)?.isOwn, isPaused(row)], [false, true]);
  });
});

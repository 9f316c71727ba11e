import assert from 'node:assert/strict';
import { endlessModel } from '../../support/endless.js';
import { call, desk } from '../../support/longwatch.js';
import { until } from '../../support/until.js';

describe("a reply that outlasts the job's working time (scripted model)", () => {
  it('is cut off and charged, and the job asks for more budget', async () => {
    const { model, state } = endlessModel();
    const lw = await desk([], { model, budget: { maxWorkTime: '200ms' } });
    const id = await lw.start();

    const [asked] = await lw.parked(id);
    const { usage } = await lw.client.getJob(id);
    assert.match(asked.reason, /maxWorkTime is spent/);
    assert.deepEqual([usage.turns, usage.estimated, usage.tokens > 0, usage.workMs >= 200], [0, true, true, true]);
    assert.deepEqual([state.calls, (await lw.log(id, 'progress')).map(({ code }) => code)], [1, ['reply_cut_off']]);
    await until(() => state.cancelled === 1);

    await lw.client.intervene(id, { kind: 'update_budget', maxWorkTime: '1h' });
    await until(() => state.calls === 2);
  });

  it("is cut off by a parent job's limit", async () => {
    const { model, state } = endlessModel();
    const agents = { helper: { model, description: 'Helps', instructions: 'Help.' } };
    const parent = { tools: { helper: { agent: 'helper' } }, budget: { maxWorkTime: '1s' }, onBudgetSpent: 'stop' };
    const lw = await desk([call('helper', { prompt: 'Go.' }), 'Done.'], parent, { agents });

    const job = await lw.ended(await lw.start());
    assert.deepEqual([job.error.code, state.calls], ['budget_spent', 1]);
  });
});

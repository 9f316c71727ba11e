import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';

const look = spyTool({ effect: 'read' }).tool;
const endless = () => ({ ...call('look'), usage: { input: 900, output: 100 } });

describe('budgets (scripted model)', () => {
  it('parks at maxTurns until it is raised, and fails when that is denied', async () => {
    const lw = await desk(endless, { tools: { look }, budget: { maxTurns: 2 } });
    const id = await lw.start();
    const [first] = await lw.parked(id);
    assert.deepEqual(
      [first.kind, first.reason, lw.requests.length],
      ['budget', 'maxTurns is spent (2 of 2). Raise it to continue.', 2],
    );

    assert.equal((await lw.answer(first, 'approve')).code, 'budget_not_raised');
    const tooLow = await lw.client.intervene(id, { kind: 'update_budget', maxTurns: 1 });
    assert.deepEqual(
      [tooLow.outcome, tooLow.code, tooLow.detail],
      ['applied', 'budget_spent', 'the job is still waiting: maxTurns is spent (2 of 1).'],
    );
    assert.equal((await lw.client.intervene(id, { kind: 'update_budget', maxCostUsd: 1 })).code, 'no_price');
    assert.equal((await lw.client.intervene(id, { kind: 'update_budget', maxTurns: 3 })).code, undefined);
    assert.equal((await lw.client.getApproval(first.id)).status, 'approved');
    await lw.answer((await lw.parked(id))[0], 'deny');

    const job = await lw.ended(id);
    assert.deepEqual(
      [job.status, job.error.code, job.budget, lw.requests.length],
      ['failed', 'budget_spent', { maxTurns: 3 }, 3],
    );
  });

  it('stops at a spent cost when told to, keeps the spend through a retry, and goes on once the config allows more', async () => {
    const prices = { 'scripted/script': { input: 100, output: 1600 } };
    const lw = await desk(endless, { tools: { look }, budget: { maxCostUsd: 0.5 }, onBudgetSpent: 'stop' }, { prices });
    const id = await lw.start();
    const spent = async () => (({ error, usage }) => [error.code, usage.turns, usage.costUsd])(await lw.ended(id));
    assert.deepEqual(await spent(), ['budget_spent', 2, 0.5]);

    await lw.client.retryJob(id);
    assert.deepEqual(await spent(), ['budget_spent', 2, 0.5]);
    await lw.worker.stop();
    await lw.deploy({ budget: { maxCostUsd: 1 } });
    await lw.client.retryJob(id);
    assert.deepEqual(await spent(), ['budget_spent', 4, 1]);
  });

  it('charges a flagged estimate when the provider reports no usage, so that the budget still trips', async () => {
    const lw = await desk(() => ({ text: 'word '.repeat(200), ...call('look') }), {
      tools: { look },
      budget: { maxTokens: 1000 },
    });

    const id = await lw.start();

    assert.match((await lw.parked(id))[0].reason, /maxTokens is spent/);
    const { usage } = await lw.client.getJob(id);
    assert.ok(usage.estimated && usage.tokens >= 1000 && usage.turns < 5, JSON.stringify(usage));
  });

  it('takes a lower budget at the next turn, and says that it is spent already', async () => {
    const lw = await desk(endless, { tools: { look: spyTool().tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);

    const { outcome, code } = await lw.client.intervene(id, { kind: 'update_budget', maxTokens: 1000 });
    await lw.answer(approval, 'approve');

    assert.deepEqual([outcome, code], ['applied', 'budget_spent']);
    assert.deepEqual([(await lw.parked(id))[0].kind, lw.requests.length], ['budget', 1]);
  });

  it('counts time in tools as work, and time parked as none', async () => {
    const tools = {
      wait: spyTool({ approval: { ttl: '1s' } }).tool,
      work: spyTool({ effect: 'read', run: () => sleep(1000) }).tool,
    };
    const lw = await desk([call('wait'), call('work'), 'Done.'], { tools, budget: { maxWorkTime: '900ms' } });

    const id = await lw.start();
    const asked = await until(async () =>
      (await lw.client.listApprovals({ job: id })).items.find(({ kind }) => kind === 'budget'),
    );

    assert.match(asked.reason, /maxWorkTime is spent/);
    assert.equal(lw.requests.length, 2);
  });
});

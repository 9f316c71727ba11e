import assert from 'node:assert/strict';
import { needsSweep } from '../../store/passes/sweeps.js';
import { call, spyTool } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { numbered, passing } from './helpers.js';

describe("a disabled user's passes (scripted model)", () => {
  it('stop, cost no further sweeps, and go on at the next due time with none made up', async () => {
    const asked = [];
    const hasWork = ({ user }) => void asked.push(user.id);
    const lw = await passing(['Done.'], { schedule: { every: '365d' }, hasWork }, { users: ['ann', 'bob'] });
    await lw.swept();
    await lw.client.updateUser('ann', { disabled: true });
    asked.length = 0;

    await lw.db`update longwatch.pass_states set due_at = now() - interval '3 days' where user_id <> 'admin'`;
    await until(async () => asked.includes('bob') && !(await needsSweep(lw.db, 'desk')));
    await lw.client.triggerAgent('desk');
    assert.equal((await lw.client.triggerAgent('desk', { user: 'ann' })).outcome, 'disabled');
    await lw.client.updateUser('ann', { disabled: false });
    await lw.sweepBetweenTicks();

    assert.ok(!asked.includes('ann'));
    const nextOf = async (user) => (await lw.client.as(user).getAgent('desk')).mine.nextAt;
    assert.equal(await nextOf('ann'), await nextOf('bob'));
  });

  it('resume once the user is enabled if they had acted, and repeat no write', async () => {
    const [write, gated] = [spyTool({ approval: false }), spyTool()];
    const agent = {
      events: { wake: '1ms' },
      tools: { write: write.tool, gated: gated.tool },
      passes: { retryDelay: '1h' },
    };
    const lw = await passing([call('write'), call('gated'), 'Done.'], agent, { users: ['ann'] });
    const ann = lw.client.as('ann');
    await ann.addEvents(numbered(1));
    const { jobId } = await until(async () => (await ann.listApprovals({ status: 'pending' })).items[0]);

    await lw.client.updateUser('ann', { disabled: true });
    await until(async () => (await lw.db`select from longwatch.jobs where id = ${jobId} and status = 'failed'`).length);
    await lw.client.updateUser('ann', { disabled: false });

    await until(async () => (await ann.getJob(jobId)).status === 'completed');
    assert.deepEqual([write.runs.length, (await lw.passes('ann')).length], [1, 1]);
  });

  it('take up the events of a pass that had not acted, once the user is enabled', async () => {
    const agent = { events: { wake: '1ms' }, tools: { gated: spyTool().tool }, passes: { retryDelay: '1h' } };
    const lw = await passing([call('gated')], agent, { users: ['ann'] });
    const ann = lw.client.as('ann');
    const parked = () => until(async () => (await ann.listApprovals({ status: 'pending' })).items[0]);
    await ann.addEvents(numbered(1));
    const { jobId } = await parked();

    await lw.client.updateUser('ann', { disabled: true });
    await until(async () => (await lw.db`select from longwatch.jobs where id = ${jobId} and status = 'failed'`).length);
    await lw.client.updateUser('ann', { disabled: false });

    assert.notEqual((await parked()).jobId, jobId);
    assert.equal((await ann.getAgent('desk')).mine.failures, 0);
  });
});

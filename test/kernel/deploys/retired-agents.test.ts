import assert from 'node:assert/strict';
import { ScheduleNotFoundError } from '@temporalio/client';
import { prune } from '../../../store/data/retention.js';
import { passing } from '../../passes/helpers.js';
import { until } from '../../support/until.js';

/** An agent that counts its passes in its state, with settings from an admin and from a user. */
async function counter() {
  const agent = {
    schedule: { every: '365d' },
    conclude: async ({ loadState }) => ({ state: ((await loadState()) ?? 0) + 1 }),
  };
  const lw = await passing(['Done.'], agent, { users: ['ann'] });
  await Promise.all(['admin', 'ann'].map((user) => lw.endedPasses(1, user)));
  await lw.client.updateAgent('desk', { schedule: { every: '300d' } });
  await lw.client.as('ann').overrideAgent('desk', { enabled: false });
  return {
    ...lw,
    rollBack: () => lw.work({ agents: { other: { model: lw.model, instructions: 'Help.' } } }),
    retired: async () => (await lw.client.listRetiredAgents()).items.map(({ id }) => id),
    states: async () =>
      (await lw.db`select state from longwatch.pass_states where agent = 'desk'`).map((row) => row.state),
  };
}

describe('an agent that leaves the config (scripted model)', () => {
  it('is retired, and comes back with its state and settings, still disabled', async () => {
    const lw = await counter();
    // Only Temporal knows of this pause.
    await lw.schedule.pause();
    await lw.worker.stop();
    const previous = await lw.rollBack();
    assert.deepEqual(await lw.retired(), ['desk']);
    assert.deepEqual(
      (await lw.client.listAgents()).items.map(({ id }) => id),
      ['other'],
    );
    await assert.rejects(lw.schedule.describe(), ScheduleNotFoundError);

    await previous.stop();
    await lw.deploy();
    const { enabled, schedule, mine } = await lw.client.as('ann').getAgent('desk');
    assert.deepEqual([enabled, schedule, mine.enabled], [false, { every: '300d' }, false]);
    assert.equal((await lw.schedule.describe()).state.paused, true);
    assert.deepEqual([await lw.states(), await lw.retired()], [[1, 1], ['other']]);
  });

  it('stays while a live worker has it, and a restart of an old worker publishes nothing over it', async () => {
    const lw = await counter();
    await lw.rollBack();
    assert.deepEqual(await lw.retired(), []);
    await lw.schedule.describe();

    await lw.deploy({ description: 'Newer' });
    await lw.worker.stop();
    await lw.deploy();
    await lw.deploy();
    assert.equal((await lw.client.getAgent('desk')).description, 'Newer');
    const configs = (await lw.client.listWorkers()).items.filter(({ installation }) => installation === lw.name);
    assert.deepEqual(
      configs.map(({ isPublished, agents, differences, workers }) => [
        isPublished,
        agents,
        differences,
        workers.length,
      ]),
      [
        [true, ['desk'], [], 1],
        [false, ['other'], ['agents.desk', 'agents.other'], 1],
        [false, ['desk'], ['agents.desk.description'], 2],
      ],
    );
  });

  it("is only retired by the first release's delete, and is published again by a worker that has it", async () => {
    const lw = await counter();
    await lw.schedule.delete();
    await lw.db`delete from longwatch.agents where id = 'desk'`;
    await until(async () => (await lw.retired()).length === 0 && lw.schedule.describe().catch(() => false));
    assert.deepEqual(await lw.states(), [1, 1]);
  });

  it('loses its state only when an admin or retention deletes it', async () => {
    const lw = await counter();
    await assert.rejects(lw.client.deleteRetiredAgent('desk'), { code: 'unknown_agent' });
    await lw.worker.stop();
    await (await lw.rollBack()).stop();
    const pruned = async (dryRun?) => (await prune(lw.db, { retiredAgents: '1d' }, { dryRun })).retiredAgents;
    assert.equal(await pruned(), 0);
    await lw.db`update longwatch.agents set retired_at = now() - interval '2 days' where id = 'desk'`;
    assert.deepEqual([await pruned(true), await lw.states()], [1, [1, 1]]);
    assert.deepEqual([await pruned(), await lw.states()], [1, []]);

    await lw.deploy();
    assert.equal((await lw.client.deleteRetiredAgent('other')).id, 'other');
    assert.deepEqual(await lw.retired(), []);
  });
});

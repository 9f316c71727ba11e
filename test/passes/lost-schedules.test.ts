import assert from 'node:assert/strict';
import { syncSchedule } from '../../client/passes/schedules.js';
import { findAgent } from '../../store/kernel/agents/agents.js';
import { lossesOf } from '../support/losses.js';
import { until } from '../support/until.js';
import { passing } from './helpers.js';

const AGENT = { schedule: { every: '365d' }, hasWork: () => false };

describe('a Schedule that Temporal lost (scripted model)', () => {
  it('is created again by a running worker, paused or not as it was', async () => {
    const lw = await passing([], AGENT);
    for (const enabled of [true, false]) {
      await lw.client.updateAgent('desk', { enabled });
      await lw.schedule.delete();

      assert.equal((await lw.client.getAgent('desk')).enabled, enabled);
      const { state } = await until(() => lw.schedule.describe().catch(() => false));
      assert.equal(state.paused, !enabled);
    }
    assert.deepEqual(await lossesOf(lw), ['Temporal lost a Schedule']);
  });

  it('does not enable a disabled agent when an earlier write reaches Temporal last', async () => {
    const lw = await passing([], AGENT);
    const isSynced = async () =>
      (await lw.db`select from longwatch.agents where task_queue = ${lw.name} and version = synced_version`).length;
    const earlier = { ...(await findAgent(lw.db, 'desk')), pauseWanted: false };
    await lw.client.updateAgent('desk', { enabled: false });
    await until(isSynced);

    await syncSchedule(lw.backend, earlier);

    await until(isSynced);
    assert.deepEqual(
      [(await lw.schedule.describe()).state.paused, (await lw.client.getAgent('desk')).enabled],
      [true, false],
    );
  });

  for (const where of ['Longwatch', 'Temporal'])
    it(`does not enable an agent that was disabled in ${where} by going back to an earlier version`, async () => {
      const lw = await passing([], AGENT);
      const earlier = await lw.schedule.describe();
      await (where === 'Temporal' ? lw.schedule.pause() : lw.client.updateAgent('desk', { enabled: false }));
      await until(async () => !(await lw.client.getAgent('desk')).enabled);
      await until(async () => (await lw.db`select from longwatch.agents where version = synced_version`).length);

      await lw.schedule.update(() => earlier);

      assert.equal((await lw.client.getAgent('desk')).enabled, false);
      await until(async () => (await lw.schedule.describe()).state.paused);
    });
});

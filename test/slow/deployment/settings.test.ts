import assert from 'node:assert/strict';
import { z } from 'zod';
import { settings, tunableDesk } from '../../settings/helpers.js';
import { takeProposals } from '../../../store/settings/proposals.js';
import { call, spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';

describe('settings during a rolling deploy', () => {
  it('refuses values whose check a worker did not finish, and stores those that no worker took', async () => {
    const lw = await tunableDesk();
    await lw.worker.stop();
    // As after a kill: the worker still counts as live.
    const seemLive = () => lw.db`
      update longwatch.workers set is_stopped = false, seen_at = now() where task_queue = ${lw.name} returning config_id`;
    const [{ configId }] = await seemLive();

    const refused = assert.rejects(lw.set({ limit: 7 }), /began to check the values, and did not finish/);
    await until(async () => (await takeProposals(lw.db, ['desk'], configId)).length > 0);
    await refused;
    assert.equal((await lw.client.getAgent('desk')).settings.limit, 10);

    await seemLive();
    assert.equal((await lw.set({ limit: 7 })).settings.limit, 7);
  });

  it('uses the new config for a value that only it accepts, while an old worker still runs', async () => {
    const pay = spyTool();
    const lw = await tunableDesk({ tools: { pay: pay.tool } }, [call('look'), call('pay'), 'Done.']);
    await lw.deploy({ settings: settings.extend({ limit: z.int().max(1000).default(10) }) });
    await lw.set({ limit: 500 });

    const jobs = await Promise.all(Array.from({ length: 4 }, () => lw.start()));
    for (const job of jobs) await lw.answer((await lw.parked(job))[0], 'approve');
    await Promise.all(jobs.map(lw.ended));

    assert.deepEqual(
      [...lw.look.runs, ...pay.runs].map(({ ctx }) => ctx.settings.limit),
      Array(8).fill(500),
    );
  });
});

import assert from 'node:assert/strict';
import { z } from 'zod';
import { settings, tunableDesk } from '../../settings/helpers.js';
import { call, spyTool } from '../../support/longwatch.js';

describe('settings during a rolling deploy', () => {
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

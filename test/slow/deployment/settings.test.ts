import assert from 'node:assert/strict';
import { z } from 'zod';
import { settings, tunableDesk } from '../../settings/helpers.js';
import { takeProposal } from '../../../store/settings/proposals.js';
import { call, spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';

const UNFINISHED = /began to check your values with agents.desk.settings, and did not finish/;

function hangingSettings() {
  const tried: string[] = [];
  const hangs = (text) => {
    if (!text.startsWith('hang')) return true;
    tried.push(text);
    for (;;);
  };
  const word = z.string().refine(hangs).default('usual').meta({ perUser: true });
  return { schema: settings.extend({ word }), tried };
}

describe('settings during a rolling deploy', () => {
  it('refuses values whose check a worker did not finish, and stores those that no worker took', async () => {
    const lw = await tunableDesk();
    await lw.worker.stop();
    // As after a kill: the worker still counts as live.
    const seemLive = () => lw.db`
      update longwatch.workers set is_stopped = false, seen_at = now() where task_queue = ${lw.name} returning config_id`;
    const [{ configId }] = await seemLive();

    const refused = assert.rejects(lw.set({ limit: 7 }), UNFINISHED);
    await until(() => takeProposal(lw.db, ['desk'], configId));
    await refused;
    await lw.db`update longwatch.workers set is_stopped = true where task_queue = ${lw.name}`;
    for (const limit of [7, 8]) await assert.rejects(lw.set({ limit }), UNFINISHED);
    assert.equal((await lw.client.getAgent('desk')).settings.limit, 10);

    await seemLive();
    assert.equal((await lw.ann.overrideAgent('desk', { settings: { tone: 'warm' } })).settings.tone, 'warm');
  });

  it('interrupts a refinement that hangs on a new value, and gives a user two such tries', async () => {
    const { schema, tried } = hangingSettings();
    const lw = await tunableDesk({ settings: schema });
    const set = (word) => lw.ann.overrideAgent('desk', { settings: { word } });

    for (const word of ['hang', 'hang']) await assert.rejects(set(word), UNFINISHED);
    assert.equal((await set('fine')).settings.word, 'fine');
    for (const word of ['hang 2', 'hang 3']) await assert.rejects(set(word), UNFINISHED);

    assert.deepEqual(tried, ['hang', 'hang 2']);
    assert.equal((await lw.set({ word: 'others' })).settings.word, 'others');
  });

  it('stops parsing a stored value after two checks that did not end, and leaves the rest alone', async () => {
    const { schema, tried } = hangingSettings();
    const lw = await tunableDesk({ settings: schema });
    await lw.worker.stop();
    await lw.ann.overrideAgent('desk', { settings: { word: 'hang' } });
    await lw.set({ limit: 7 });
    const passTime = () => lw.db`update longwatch.agent_settings set tried_at = tried_at - interval '2 minutes'`;

    const worker = await lw.deploy();
    await passTime();
    await until(() => tried.length === 2);
    await worker.stop();
    await passTime();
    // Changing another value gives it no new tries.
    await lw.ann.overrideAgent('desk', { settings: { tone: 'warm' } });
    await lw.deploy();

    const { values } = await lw.seen(lw.ann);
    assert.deepEqual([values.word, values.limit, tried.length], ['usual', 7, 2]);
    assert.match((await lw.ann.getAgent('desk')).settingNotices[0].message, /word .*crashed or hung/);
    const mended = await lw.ann.overrideAgent('desk', { settings: { word: 'fine' } });
    assert.deepEqual([mended.settings.tone, mended.settingNotices], ['warm', []]);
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

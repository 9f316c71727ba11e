import assert from 'node:assert/strict';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { ask, scriptedProvider } from '../../kernel/models/wire.js';
import { endlessModel, MEBIBYTE } from '../../support/endless.js';
import { desk, installation } from '../../support/longwatch.js';
import { spawnCli } from '../../support/processes.js';
import { cleanEnv } from '../../support/servers.js';
import { until } from '../../support/until.js';

const CONFIG = join(PACKAGE_ROOT, 'test', 'fixtures', 'large-events.config.ts');

describe('limits that take long to reach (scripted model)', () => {
  it("handles one user's 130 events of 0.95 MiB, beside nine other users' passes, with a heap of 256 MB", async () => {
    const [lw, provider] = await Promise.all([installation(), scriptedProvider([{ text: 'Done.' }])]);
    // One character outside Latin-1 makes the whole string take two bytes for each.
    const text = `€${MEBIBYTE.slice(0, 996_000)}`;
    for (let user = 0; user < 10; user++) {
      const { id } = await lw.client.createUser({ id: `user${user}` });
      for (let n = 0; n < (user === 0 ? 130 : 10); n++)
        await lw.client.as(id).addEvents({ source: 's', type: 't', payload: { text } });
    }
    const own = { TEST_INSTALLATION: lw.name, NODE_OPTIONS: '--max-old-space-size=256' };
    const env = { ...cleanEnv, ...lw.env, ...provider.env, ...own };
    const worker = spawnCli(['worker', '--config', CONFIG, '--json'], { env });

    await until(async () => {
      assert.deepEqual([worker.child.exitCode, worker.child.signalCode], [null, null], worker.output.stderr);
      return (await lw.db`select from longwatch.event_states where status = 'done'`).length === 220;
    }, 270_000);
    const passes = await lw.db`select counters from longwatch.jobs where task_queue = ${lw.name}`;
    assert.equal(
      passes.reduce((sum, { counters }) => sum + counters.characters, 0),
      220 * text.length,
    );
  }).timeout(360_000);

  it('shows the time of a reply in progress, charges it once, and follows a budget that changes meanwhile', async () => {
    const { model, state } = endlessModel();
    const lw = await desk([], { model, budget: { maxWorkTime: '1h' }, onBudgetSpent: 'stop' });
    const id = await lw.start();
    await until(async () => (await lw.client.getJob(id)).usage.workMs > 0);
    assert.equal(state.cancelled, 0);

    await lw.client.intervene(id, { kind: 'update_budget', maxWorkTime: '6s' });
    const { error, usage, createdAt, endedAt } = await lw.ended(id);
    assert.deepEqual([error.code, state.calls], ['budget_spent', 1]);
    assert.ok(usage.workMs <= Date.parse(endedAt) - Date.parse(createdAt), 'some time was charged twice');
  });

  it('stops a model that floods the worker with empty pieces, which keeps every timer from firing', async () => {
    const piece = { type: 'text-delta', id: 'a', delta: '' };
    const stream = new ReadableStream({
      pull(controller) {
        for (let n = 0; n < 100; n++) controller.enqueue(piece);
      },
    });
    const model = { ...endlessModel().model, doStream: async () => ({ stream }) };
    assert.match((await ask(model, {})).failure.what, /2 million pieces/);
  }).timeout(180_000);
});

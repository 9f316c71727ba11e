import assert from 'node:assert/strict';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { HARNESS_LIMITS } from '../../../core/harnesses/limits.js';
import { harnessDesk } from '../../harnesses/support.js';
import { spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { supervised } from '../user-code/helpers.js';

const CONFIG = join(PACKAGE_ROOT, 'test', 'fixtures', 'harness.config.ts');

describe('a harness whose worker is killed', function () {
  this.timeout(240_000);

  it('goes on as a new attempt, repeats no write, and ignores a command for the old attempt', async () => {
    const lw = await supervised({ CONFIG });
    const id = await lw.start('work');
    await until(() => lw.count('working'));
    const { target } = await lw.client.getJob(id);
    await lw.worker().kill();
    await until(() => lw.count('resumed'));

    const { outcome, code } = await lw.client.intervene(id, { kind: 'cancel', ...target });
    assert.deepEqual([outcome, code], ['stale_target', 'attempt_superseded']);
    await lw.signal(id, { kind: 'inject_message', text: 'stale', ...target });
    await lw.signal(id, { kind: 'inject_message', text: 'current', ...target, attempt: 2 });
    assert.deepEqual([(await lw.ended(id)).output, lw.count('file')], ['current', 1]);
  });

  it('takes the answer to an approval that was open at the crash', async () => {
    const lw = await supervised({ CONFIG });
    const id = await lw.start('park');
    const [approval] = await lw.parked(id);
    const { target } = await lw.client.getJob(id);
    await lw.worker().kill();
    await until(async () => (await lw.temporal.workflow.getHandle(id).describe()).raw.pendingActivities.length === 0);
    assert.equal((await lw.answer(approval, 'approve', target)).outcome, 'applied');
    assert.deepEqual([(await lw.ended(id)).output, lw.count('pay')], ['ok', 1]);
  });

  it('runs its own tool again only when a person says so', async () => {
    const lw = await supervised({ CONFIG });
    const id = await lw.start('shell');
    await until(() => lw.count('shell'));
    await lw.worker().kill();
    const [approval] = await lw.parked(id);
    assert.deepEqual([approval.kind, lw.count('shell')], ['unknown_outcome', 1]);
    await lw.answer(approval, 'approve');
    assert.deepEqual([(await lw.ended(id)).output, lw.count('shell')], ['ran', 2]);
  });

  it('is named, and not run again, if it keeps ending its worker', async () => {
    const lw = await supervised({ CONFIG });
    const id = await lw.start('exit');
    const error = await until(async () => (await lw.client.getJob(id)).error, 200_000);
    assert.match(error.message, /agents\.desk\.harness/);
    assert.equal(lw.count('exit'), HARNESS_LIMITS.lostRuns);
  });
});

describe('a harness that makes very many calls', function () {
  this.timeout(600_000);

  it('is resumed in a new workflow run, and makes each call once', async () => {
    const total = HARNESS_LIMITS.callsPerRun + 20;
    const file = spyTool({ approval: false });
    async function run(host) {
      for (let from = host.state ?? 0; from < total; from += 20) {
        await Promise.all(
          Array.from({ length: 20 }, (_, at) => host.call('file', { n: from + at }, { key: `${from + at}` })),
        );
        await host.save(from + 20);
      }
    }
    const lw = await harnessDesk({ run }, { tools: { file: file.tool } });
    const id = await lw.start();
    const first = await until(async () => (await lw.client.getJob(id)).target.runId);
    const job = await lw.client.waitForJob(id);
    assert.deepEqual(
      [job.status, file.runs.length, new Set(file.args().map(({ n }) => n)).size],
      ['completed', total, total],
    );
    assert.notEqual(job.target.runId, first);
  });
});

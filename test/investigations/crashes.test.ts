import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../support/cleanup.js';
import { installation, uniqueName } from '../support/longwatch.js';
import { spawnCli } from '../support/processes.js';
import { until } from '../support/until.js';
import { receiptsOf } from './helpers.js';

describe('investigations and crashes (real processes and SIGKILL)', function () {
  this.timeout(180_000);

  it('resumes to the same receipts, and one effect, wherever it is killed', async () => {
    const lw = await installation();
    const ledger = join(tempFolder(), 'ledger');
    writeFileSync(ledger, '');
    const spawnWorker = async (more = {}) => {
      const env = { ...lw.env, INSTALLATION: lw.name, LEDGER: ledger, ...more };
      const worker = spawnCli(['worker', '--json', '--config', 'test/investigations/crash.config.ts'], { env });
      return (await worker.ready(), worker);
    };
    const start = async (point) => {
      const workflowId = uniqueName(`${point}-`);
      const options = { workflowId, taskQueue: lw.name, args: [{ agent: 'disk' }], workflowTaskTimeout: '4s' };
      return (await lw.temporal.workflow.start('investigation', options)).workflowId;
    };
    const worker = await spawnWorker({ HANGS: '1', NODE_OPTIONS: '--import ./test/fixtures/hang-after-commit.js' });
    const whole = await start('whole');
    await lw.temporal.workflow.getHandle(whole).result();
    const expected = await receiptsOf(lw, whole);
    const calls = (await lw.log(whole, 'tool_call')).length;
    assert.deepEqual([calls, expected.at(-1).command.type], [4, 'complete']);

    // Each stops at another point: after an activity's commit and before Temporal hears of it, or inside a tool.
    const each = (name, count) => Array.from({ length: count }, (_, at) => `${name}.${at + 1}`);
    const points = [
      'claimJob',
      'openInvestigation',
      'loadInvestigation',
      'reason.1',
      // The third cycle is the remedy's, and the fourth plan is the stop.
      ...['plan', 'recordPlan', 'prepareCall', 'verify', 'adapt'].map((name) => `${name}.3`),
      'recordPlan.4',
      'reportInvestigation',
      ...each('runCall', calls),
      'finishJob',
      'usage',
      'rotate',
    ];
    const ids = await Promise.all(points.map(start));
    await until(() => ids.every((id) => worker.output.stderr.includes(`hanging in ${id}`)));
    await worker.kill('SIGKILL');
    await spawnWorker();

    for (const id of ids) {
      assert.equal((await lw.temporal.workflow.getHandle(id).result()).status, 'completed', id);
      assert.deepEqual(await receiptsOf(lw, id), expected, id);
      assert.equal(
        readFileSync(ledger, 'utf8')
          .split('\n')
          .filter((line) => line === id).length,
        1,
        id,
      );
    }
  });
});

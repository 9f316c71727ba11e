import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scriptedModel } from '../../testing/index.js';
import { checkServers } from '../../workers/operations/index.js';
import { installation } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { operatorOf } from './helpers.js';

const configWith = (instructions: string) => ({ agents: { desk: { model: scriptedModel(['Hi.']), instructions } } });
const aboutWorkers = (findings) => findings.filter(({ check }) => check === 'workers');
const codesOf = (findings) => aboutWorkers(findings).map(({ code }) => code);
const examine = (lw) => checkServers({ env: lw.env }, lw.name);
const polled = (lw) => until(async () => !codesOf(await examine(lw)).includes('no_worker'));

describe("longwatch doctor and the workers' configs (scripted model)", () => {
  it('fails while a worker runs an older config than the published one, and passes once it has stopped', async () => {
    const lw = await installation();
    const older = await lw.work(configWith('Help.'));
    await lw.work(configWith('Help more.'));
    await lw.work(configWith('Help more.'));
    await polled(lw);

    const { code, stdout } = await operatorOf(lw).run('doctor');
    assert.equal(code, 1);
    assert.match(stdout, /^failure +workers +worker_config_differs: the worker \d+@.* agents\.desk\.instructions\.$/m);
    assert.equal(stdout.match(/worker_config_differs/g).length, 1);

    await older.stop();
    assert.match(aboutWorkers(await examine(lw))[0].message, /2 running, with the published config/);
  });

  it('fails when the worker that published has gone and an older one is left', async () => {
    const lw = await installation();
    const older = await lw.work(configWith('Help.'));
    await (await lw.work(configWith('Help more.'))).stop();
    await polled(lw);

    assert.deepEqual(codesOf(await examine(lw)), ['worker_config_differs']);
    await older.stop();
    assert.deepEqual(codesOf(await examine(lw)), ['no_worker']);
  });

  it("warns of a config on disk whose tool's code is not the published one, and of a worker that was killed", async () => {
    const lw = await installation();
    const operator = operatorOf(lw);
    const save = (result: string) =>
      writeFileSync(
        join(operator.cwd, 'longwatch.config.ts'),
        `import { scriptedModel } from 'longwatch/testing';
        import { z } from 'zod';
        const pay = { description: 'Pays', input: z.object({}), run: (): string => '${result}' };
        export default { name: '${lw.name}', agents: { desk: { model: scriptedModel([]), instructions: '', tools: { pay } } } };`,
      );
    save('paid');
    const worker = operator.spawn('worker', '--json');
    await worker.ready();
    await polled(lw);
    assert.deepEqual(codesOf((await operator.json('doctor')).findings), [null]);

    save('refunded');
    const { findings } = await operator.json('doctor');
    assert.deepEqual(codesOf(findings), [null, 'config_unpublished']);
    assert.match(aboutWorkers(findings)[1].message, /agents\.desk\.tools/);

    await worker.kill();
    await lw.db`update longwatch.workers set seen_at = now() - interval '20 seconds' where task_queue = ${lw.name}`;
    assert.deepEqual(codesOf(await examine(lw)), ['worker_silent']);
  });
});

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkServers } from '../../../workers/operations/index.js';
import { tempFolder } from '../../support/cleanup.js';
import { installation } from '../../support/longwatch.js';
import { spawnCli } from '../../support/processes.js';
import { cleanEnv } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { buildOf, RELEASES } from './releases.js';

const { commit } = RELEASES.find(({ name }) => name === 'format version 1');

describe('longwatch doctor beside a worker of format version 1, which reports no config', function () {
  this.timeout(600_000);

  it('fails once that worker has published over a newer one, and warns of it for as long as it polls', async () => {
    const cli = join(await buildOf(commit), 'dist', 'cli', 'main.js');
    const lw = await installation();
    const configWith = (instructions: string) => ({
      name: lw.name,
      agents: { desk: { modelOptional: true, instructions } },
    });
    const codes = async () =>
      (await checkServers({ env: lw.env }, lw.name)).filter(({ check }) => check === 'workers').map(({ code }) => code);
    const cwd = tempFolder();
    writeFileSync(join(cwd, 'longwatch.config.mjs'), `export default ${JSON.stringify(configWith('Old.'))}`);

    await lw.work(configWith('New.'));
    await spawnCli(['worker', '--json'], { cwd, env: { ...cleanEnv, ...lw.env } }, cli).ready();
    await until(async () => (await codes()).includes('worker_config_unknown'));
    assert.deepEqual(await codes(), ['worker_config_differs', 'worker_config_unknown']);

    await lw.work(configWith('New.'));
    assert.deepEqual(await codes(), ['worker_config_unknown']);
  });
});

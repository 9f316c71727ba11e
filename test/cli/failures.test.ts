import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sharedServers } from '../support/servers.js';
import { assertFails, shell } from './helpers.js';
import { deadAddress, heldPort } from '../support/ports.js';

describe('a failing command', () => {
  it('names a wrong command, flag or id', async () => {
    const { run } = shell();

    await Promise.all([
      assertFails(run('aprovals'), 'invalid_request', /Did you mean approvals.*--help/),
      assertFails(run('dev', '--port', '70000'), 'invalid_request', /0 to 65535/),
      assertFails(run('approve'), 'invalid_request', /longwatch approvals/),
      assertFails(run('cancel', ''), 'unknown_job', /longwatch jobs/),
    ]);
    const { code, stdout } = await run('jobs', '--stats', '--json');
    assert.deepEqual([code, JSON.parse(stdout).error.code], [1, 'invalid_request']);
  });

  it('names the server that is away, and no password', async () => {
    const [{ env }, dead] = [await sharedServers(), await deadAddress()];
    const remote = (url) => shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: 'lw_x' });
    const noPostgres = shell({ ...env, DATABASE_URL: `postgres://me:secret@${dead}/db` });
    const noTemporal = shell({ ...env, TEMPORAL_ADDRESS: dead });

    await Promise.all([
      assertFails(shell().run('migrate'), 'not_running', /DATABASE_URL/),
      assertFails(remote(`http://${dead}`).run('watch', 'job_1'), 'server_unreachable', /ECONNREFUSED.*LONGWATCH_URL/),
      assertFails(remote(dead).run('jobs'), 'server_unreachable', /Write it like http:/),
      assertFails(shell({ LONGWATCH_URL: `http://${dead}` }).run('jobs'), 'unauthorized', /LONGWATCH_TOKEN/),
      assertFails(noPostgres.run('serve', '--port', '0'), 'database_unreachable', /^(?!.*secret).*DATABASE_URL/),
      assertFails(noTemporal.run('serve', '--port', '0'), 'temporal_unreachable', /TEMPORAL_/),
    ]);
  });

  it('names a port that is in use before it starts anything', async () => {
    const [here, { port }] = [shell(), await heldPort()];

    await assertFails(here.run('dev', '--no-worker', '--port', String(port)), 'port_in_use', /--port/);

    assert.deepEqual(readdirSync(here.cwd), []);
  });

  const configs = [
    ['is missing', 'other.ts', '', 'config_not_found', /longwatch init/],
    ['does not parse', 'longwatch.config.ts', '\nexport default {{', 'config_invalid', /config\.ts:2/],
    ['throws', 'longwatch.config.mjs', '\n\nthrow new Error("oh\\nno")', 'config_invalid', /oh no.*config\.mjs:3/],
    [
      'has a wrong field',
      'longwatch.config.js',
      `module.exports = { agents: { a: { instructions: 'Help.', schedule: { every: 'often' } } } }`,
      'config_invalid',
      /agents\.a\.schedule/,
    ],
    [
      'names no model',
      'longwatch.config.ts',
      `import { defineConfig, type Agent } from 'longwatch';
      const a: Agent = { instructions: 'Help.' };
      export default defineConfig({ agents: { a } });`,
      'config_invalid',
      /agents\.a\.model.*LONGWATCH_MODEL/,
    ],
  ];
  it('names what is wrong with a config before it starts anything', async () => {
    const checks = configs.map(async ([fault, file, text, code, pattern]) => {
      const here = shell();
      writeFileSync(join(here.cwd, file), text);

      await assertFails(here.run('dev', '--port', '0'), code, pattern);

      assert.deepEqual(readdirSync(here.cwd), [file], `a config that ${fault}`);
    });
    await Promise.all(checks);
  });
});

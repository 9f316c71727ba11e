import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installation, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { assertFails, shell } from './helpers.js';
import { deadAddress } from '../support/ports.js';

describe('longwatch worker and serve (scripted model)', () => {
  it('run apart, from the first token to a clean stop, and name a key that is missing', async () => {
    const lw = await installation();
    const operator = shell({ ...lw.env, ANTHROPIC_BASE_URL: `http://${await deadAddress()}` });
    const nightly = uniqueName('nightly');
    writeFileSync(join(operator.cwd, '.env'), '\ufeffGREETING="Bonjour à tous"\r\n');
    writeFileSync(
      join(operator.cwd, 'longwatch.config.mjs'),
      `import { scriptedModel } from 'longwatch/testing';
      const agent = { model: scriptedModel([process.env.GREETING]), instructions: 'Help.', prompt: () => 'Go.' };
      export default { name: '${lw.name}', agents: {
        desk: agent,
        keyless: { ...agent, model: 'anthropic/any' },
        ${nightly}: { ...agent, schedule: { cron: '0 0 29 2 *' } },
      } };`,
    );

    const [worker, server] = [operator.spawn('worker', '--json'), operator.spawn('serve', '--port', '0', '--json')];
    assert.deepEqual(await operator.json('migrate'), { applied: [] });
    const { token } = await operator.json('users', 'token', 'admin');
    assert.deepEqual(await worker.ready(), { ready: true });
    assert.match(worker.output.stderr, /missing_key.*ANTHROPIC_API_KEY/);
    const { url } = await server.ready();
    const admin = shell({ LONGWATCH_URL: `${url}/api/`, LONGWATCH_TOKEN: token });

    const [agents, user, done, keyless] = await Promise.all([
      admin.json('agents'),
      admin.json('users', 'add', uniqueName('u'), '--time-zone', 'Asia/Tokyo'),
      admin.json('run', 'desk'),
      admin.run('run', 'keyless'),
      admin.json('agents', 'trigger', nightly),
    ]);
    assert.equal(agents.items.find(({ id }) => id === 'keyless').model, 'anthropic/any');
    assert.deepEqual([user.role, user.timeZone, done.output], ['member', 'Asia/Tokyo', 'Bonjour à tous']);
    assert.equal(keyless.code, 1);
    assert.match(keyless.stderr, /^missing_key: .*ANTHROPIC_API_KEY.*\n$/);
    await until(async () => (await lw.client.listJobs({ agent: nightly, status: 'completed' })).items[0]);
    assert.equal((await worker.kill('SIGTERM')).code, 0);

    const { id } = await lw.client.startJob({ agent: 'desk' });
    const [pending] = await Promise.all([
      admin.run('cancel', id, '--json'),
      assertFails(shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: 'lw_x' }).run('jobs'), 'unauthorized', /users token/),
    ]);
    assert.deepEqual([pending.code, JSON.parse(pending.stdout).outcome], [2, 'pending']);
    assert.equal((await server.kill('SIGTERM')).code, 0);
  });
});

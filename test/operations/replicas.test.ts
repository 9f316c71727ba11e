import assert from 'node:assert/strict';
import { chmodSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shell } from '../cli/helpers.js';
import { tempFolder } from '../support/cleanup.js';
import { uniqueName } from '../support/longwatch.js';
import { sharedServers } from '../support/servers.js';
import { until } from '../support/until.js';
import { ownPostgres } from '../support/deployment.js';

const config = (name: string) => `
import { defineTool } from 'longwatch';
import { scriptedModel } from 'longwatch/testing';
import { z } from 'zod';

const pay = defineTool({ description: 'Pays', input: z.object({}), run: () => (console.error('PAID'), 'paid') });
export default { name: '${name}', heartbeatTimeout: '3s', agents: {
  desk: { model: scriptedModel([{ calls: [{ tool: 'pay', args: {} }] }, 'Paid.']), instructions: 'Help.', tools: { pay } },
  nightly: { model: scriptedModel(['No.']), instructions: 'Help.', schedule: { cron: '0 0 29 2 *' }, hasWork: () => false, prompt: () => 'Go.' },
} };`;

describe('replicas of worker and serve (scripted model)', () => {
  const postgres = ownPostgres();

  it('start at once on an empty database, keep nothing, and finish a job that others began', async function () {
    this.timeout(120_000);
    const { TEMPORAL_ADDRESS } = (await sharedServers()).env;
    const servers = { TEMPORAL_ADDRESS, DATABASE_URL: await postgres.emptyDatabase() };
    const file = join(tempFolder(), 'longwatch.config.ts');
    writeFileSync(file, config(uniqueName()));
    const folders = [];
    const start = (...args: string[]) => {
      const folder = tempFolder();
      chmodSync(folder, 0o555);
      folders.push(folder);
      return shell({ ...servers, HOME: folder }, folder).spawn(...args, '--json');
    };
    const workers = [1, 2].map(() => start('worker', '--config', file));
    const apis = [1, 2].map(() => start('serve', '--port', '0'));
    const [first, second] = await Promise.all([...apis, ...workers].map((process) => process.ready()));
    const { token } = await shell(servers).json('users', 'token', 'admin');
    const ask = async ({ url }, path: string, body?: object) => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      const response = await fetch(`${url}/api/${path}`, {
        headers,
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
      });
      assert.ok(response.ok, await response.clone().text());
      return response.json();
    };

    const { id } = await ask(first, 'jobs', { agent: 'desk', prompt: 'Pay.' });
    const approval = await until(async () => (await ask(second, 'approvals?status=pending')).items[0]);
    await Promise.all([workers[0].kill(), apis[0].kill()]);
    await shell({ LONGWATCH_URL: second.url, LONGWATCH_TOKEN: token }).intervene('approve', approval.id);

    const job = await until(async () => ((now) => now.endedAt && now)(await ask(second, `jobs/${id}`)));
    assert.equal(job.output, 'Paid.');
    const ends = await Promise.all([workers[1].kill('SIGTERM'), apis[1].kill('SIGTERM')]);
    assert.deepEqual(
      ends.map(({ code }) => code),
      [0, 0],
    );
    assert.deepEqual(
      workers.map(({ output }) => output.stderr.split('PAID').length - 1),
      [0, 1],
    );
    // Root may write even to a read-only folder.
    assert.deepEqual(
      folders.flatMap((folder) => readdirSync(folder)),
      [],
    );
  });
});

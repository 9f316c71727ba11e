import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { assertFails } from '../cli/helpers.js';
import { call, desk, installation, spyTool } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { get, operatorOf, runWorker } from './helpers.js';

const untilDraining = (url: string) => until(async () => (await get(`${url}/readyz`)).code === 'not_running');

describe('SIGTERM (scripted model)', () => {
  async function paying(...flags: string[]) {
    const lw = await installation();
    const operator = operatorOf(lw);
    const worker = await runWorker(operator, ...flags);
    const job = await lw.start('pay');
    const ledger = join(operator.cwd, 'ledger');
    await until(() => existsSync(ledger));
    return { lw, operator, worker, job, ledger: () => readFileSync(ledger, 'utf8') };
  }

  it('lets a write in flight finish, and the next worker goes on without repeating it or asking', async () => {
    const { lw, operator, worker, job, ledger } = await paying('--port', '0', '--grace', '1m');
    assert.equal((await get(`${worker.url}/metrics`)).status, 200);

    worker.child.kill('SIGTERM');
    await untilDraining(worker.url);
    assert.equal((await get(`${worker.url}/healthz`)).status, 200);
    writeFileSync(join(operator.cwd, 'release'), '');

    assert.equal((await worker.closed).code, 0);
    await runWorker(operator);
    assert.equal((await lw.ended(job)).status, 'completed');
    assert.deepEqual([ledger(), (await lw.client.listApprovals({ job })).items], ['paid\n', []]);
  });

  it('leaves a write that outlasts the grace to a person', async () => {
    const { lw, operator, worker, job, ledger } = await paying('--grace', '100ms');
    assert.equal(worker.url, undefined);

    const { code, stderr } = await worker.kill('SIGTERM');

    assert.equal(code, 0);
    assert.match(stderr, /get 0\.1 seconds/);
    await runWorker(operator);
    const [approval] = await lw.parked(job);
    assert.deepEqual([approval.kind, ledger()], ['unknown_outcome', 'paid\n']);
    await assertFails(operator.run('serve', '--grace', '20'), 'invalid_request', /such as 45s/);
  });

  async function serving(grace: string) {
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
    const { token } = await lw.serve();
    const server = operatorOf(lw).spawn('serve', '--port', '0', '--grace', grace, '--json');
    const { url } = await server.ready();
    const authorization = `Bearer ${token}`;
    // The server says "continue" once it has the request, whose body is then held back.
    const slow = request(`${url}/api/jobs`, { method: 'POST', headers: { authorization, expect: '100-continue' } });
    await once(slow, 'continue');
    return { lw, server, url, token, authorization, slow };
  }

  it('lets a request in flight finish, refuses new ones, and does not wait for a live log', async () => {
    const { lw, server, url, token, authorization, slow } = await serving('1h');
    const live = await fetch(`${url}/api/jobs/${await lw.start()}/log`, {
      headers: { authorization, accept: 'text/event-stream' },
    });
    const cutOff = assert.rejects(live.text());

    server.child.kill('SIGTERM');
    await untilDraining(url);
    assert.equal((await get(`${url}/api/jobs`, token)).status, 503);
    const [response] = await once(slow.end(JSON.stringify({ agent: 'desk', prompt: 'Go.' })), 'response');

    await lw.parked((await json(response)).id);
    assert.equal((await server.closed).code, 0);
    await cutOff;
  });

  it('cuts off a request that outlasts the grace', async () => {
    const { server, slow } = await serving('100ms');

    const [[error], { code }] = await Promise.all([once(slow, 'error'), server.kill('SIGTERM')]);

    assert.deepEqual([error.code, code], ['ECONNRESET', 0]);
  });
});

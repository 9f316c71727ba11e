import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { afterTest } from '../support/cleanup.js';
import { until } from '../support/until.js';
import { isRunning, listed, openServer, stub, TOKEN } from './helpers.js';

/** As npx does, it stays between the worker and the server. */
const wrapped = ({ command, args, env }) => ({ command: 'sh', args: ['-c', '"$@"; :', 'sh', command, ...args], env });

describe('an MCP server over stdio', () => {
  it('is listed page by page, and again when it announces a change', async () => {
    const fake = stub(['a', 'b', 'c', 'd', 'e'].map((name) => listed(name)));
    const { server } = openServer(fake.config);
    assert.equal((await server.offer()).tools.length, 5);

    fake.list([listed('a')]);
    assert.equal((await server.offer()).tools.length, 5);
    fake.set('announce');
    await until(async () => (await server.offer()).tools.length === 1, 10_000);
    assert.equal(fake.pids().length, 1);
  });

  it('serves other calls while one hangs, cancels that one, and tells an error from no answer', async () => {
    const fake = stub([listed('t')]);
    const { call } = openServer(fake.config);
    const stop = new AbortController();
    const hanging = call('t', { act: 'hang' }, stop.signal);
    await until(() => fake.calls().length === 1);

    assert.equal(await call('t'), 't done');
    await assert.rejects(
      call('t', { act: 'refuse' }),
      (error) => !(error instanceof OutcomeUnknown) && error.message.endsWith('bad token [hidden]'),
    );
    stop.abort();
    await assert.rejects(hanging, OutcomeUnknown);
    await until(() => fake.ledger('cancelled').length === 1);
  });

  it("explains a failed start in the worker's log, once and without secrets", async () => {
    const fake = stub([], 'away');
    const { server, lines } = openServer(fake.config);
    assert.deepEqual(await server.connect(), { problem: 'it exited with code 3' });
    await server.connect();

    const warnings = lines.filter(({ level }) => level === 40);
    assert.deepEqual(
      warnings.map(({ stderr }) => stderr),
      ['the token [hidden] was refused'],
    );
    assert.ok(lines.some(({ level, stderr }) => level === 20 && stderr === warnings[0].stderr));
    assert.ok(!JSON.stringify(lines).includes(TOKEN));

    const missing = openServer({ command: 'no-such-program', args: [TOKEN] });
    assert.match((await missing.server.connect()).problem, /could not be started \(ENOENT\)/);
  });

  it('is not waited for again once it has been silent', async () => {
    const fake = stub([], 'silent');
    const { server } = openServer({ ...fake.config, connectTimeout: '200ms' });
    assert.match((await server.connect()).problem, /no answer within 0.2 s/);
    assert.equal(
      await Promise.race([server.offer(), new Promise((resolve) => setImmediate(resolve, 'waited'))]),
      undefined,
    );
  });

  it('ends with its worker, stopped or killed, although it is behind a wrapper and ignores SIGTERM', async () => {
    const [ofStopped, ofKilled] = [stub([], 'stubborn'), stub([], 'stubborn')];
    const module = pathToFileURL(join(PACKAGE_ROOT, 'dist', 'activities', 'mcp', 'stdio.js'));
    const script = `const { StdioTransport } = await import('${module.href}');
      await new StdioTransport({ ...${JSON.stringify(wrapped(ofKilled.config))}, redact: String }, console).start();`;
    const worker = spawn(process.execPath, ['--input-type=module', '-e', script]);
    afterTest(() => worker.kill('SIGKILL'));
    const { server } = openServer(wrapped(ofStopped.config));
    await Promise.all([server.connect(), until(() => worker.stdout.read())]);
    const pids = [...ofStopped.pids(), ...ofKilled.pids()];
    assert.deepEqual(pids.map(isRunning), [true, true]);

    worker.kill('SIGKILL');
    await server.close();

    await until(() => !pids.some(isRunning), 10_000);
  });
});

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { identify } from '../../../activities/kernel/processes/table.js';
import { Connection } from '../../../harnesses/acp/connection.js';
import { AgentProcess, programPath } from '../../../harnesses/acp/process.js';
import { acp } from '../../../harnesses/index.js';
import { afterTest, tempFolder } from '../../support/cleanup.js';
import { until } from '../../support/until.js';

const program = (source: string, more = {}) => ({
  command: process.execPath,
  args: ['-e', source],
  cwd: tempFolder(),
  ...more,
});

async function initialize(launch, limitMs?: number) {
  const agent = await AgentProcess.start(launch);
  afterTest(() => agent.stop());
  await new Connection('agent', agent, { onUpdate() {}, onPermission: assert.fail }).initialize(limitMs);
}

/** Starts a command in a group of its own, as agents do, and exits as soon as its input ends. */
const WITH_COMMAND = `
  const { pid } = require('child_process').spawn('sleep', ['60'], { detached: true, stdio: 'ignore' });
  require('fs').writeFileSync('pids', JSON.stringify([process.pid, pid]));
  process.stdin.resume().on('end', () => process.exit());`;

async function pidsIn(cwd: string): Promise<number[]> {
  const pids = JSON.parse(await until(() => existsSync(join(cwd, 'pids')) && readFileSync(join(cwd, 'pids'), 'utf8')));
  assert.ok(pids.every(identify));
  return pids;
}

describe("an ACP agent's process", () => {
  it("gets the variables in env, and none of the worker's secrets", async () => {
    process.env.ACP_TEST_SECRET = 'secret';
    afterTest(() => delete process.env.ACP_TEST_SECRET);
    const launch = program('console.error(Object.keys(process.env).join())', { env: { GIVEN: '1', UNSET: undefined } });

    const { message } = await initialize(launch).catch((error) => error);
    assert.match(message, /PATH.*GIVEN/);
    assert.doesNotMatch(message, /ACP_TEST_SECRET|UNSET/);
  });

  it('is stopped with the commands that it started', async () => {
    const launch = program(WITH_COMMAND);
    const agent = await AgentProcess.start(launch);
    const pids = await pidsIn(launch.cwd);
    await agent.stop();

    assert.deepEqual(pids.filter(identify), []);
  });

  it('ends, with those commands, when the worker is killed', async () => {
    const launch = program(WITH_COMMAND);
    const source = `const { AgentProcess } = await import('${pathToFileURL(programPath('process')).href}');
      await AgentProcess.start(${JSON.stringify(launch)});`;
    const worker = spawn(process.execPath, ['--input-type=module', '-e', source], { stdio: 'inherit' });
    afterTest(() => void worker.kill('SIGKILL'));
    const pids = await pidsIn(launch.cwd);
    worker.kill('SIGKILL');

    await until(() => !pids.some(identify));
  });

  it('gives a clear error when it is missing, hangs, or does not speak the protocol', async () => {
    await assert.rejects(initialize(program('', { command: 'no-such-agent' })), /no-such-agent could not be .*ENOENT/);
    await assert.rejects(initialize(program('setInterval(() => {}, 1000)'), 50), /check command and args: no answer/);
    await assert.rejects(
      initialize(program('console.log("Usage: agent <command>"); process.exitCode = 2')),
      /exited with code 2\. It last printed: Usage: agent <command>/,
    );
    await assert.rejects(
      initialize(program('process.stdout.write("{".repeat(17 << 20)); setInterval(() => {}, 1000)')),
      /a message of over 16777216 bytes/,
    );
  });

  it('has only the end of its errors quoted, without the values of env', async () => {
    const launch = program('console.error("x".repeat(1e6), process.env.KEY)', { env: { KEY: 'sk-123456' } });

    const { message } = await initialize(launch).catch((error) => error);
    assert.match(message, /printed: x{900,1000} \[hidden\]$/);
  });

  it('is not started with options that are wrong', () => {
    assert.throws(() => acp({ command: '' }), /command/);
    assert.throws(() => acp({ command: 'opencode', args: 'acp' }), /args/);
    assert.throws(() => acp({ command: 'opencode', environment: {} }), /environment/);
  });
});

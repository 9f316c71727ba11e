import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { afterTest } from './cleanup.js';
import { until } from './until.js';

export const CLI = join(PACKAGE_ROOT, 'dist', 'cli', 'main.js');

/** Starts the built CLI as a child process, which is killed after the test if it still runs. */
export function spawnCli(args: string[], options: { env: NodeJS.ProcessEnv; cwd?: string }, cli = CLI) {
  const child = spawn(process.execPath, [cli, ...args], { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const closed = once(child, 'close').then(([code]) => ({ code, ...output }));
  const kill = (signal: NodeJS.Signals = 'SIGKILL') => (child.kill(signal), closed);
  afterTest(kill);

  /** The line that a server prints with --json once it is ready. */
  async function ready() {
    await until(() => output.stdout.includes('\n') || child.exitCode !== null);
    const line = output.stdout && JSON.parse(output.stdout.split('\n')[0]);
    if (!line || line.error) throw new Error(`longwatch ${args[0]} did not start: ${output.stderr}`);
    return line;
  }
  return { child, output, closed, kill, ready };
}

export function runCli(...args: Parameters<typeof spawnCli>) {
  return spawnCli(...args).closed;
}

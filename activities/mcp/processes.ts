import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { getDefaultEnvironment } from '@modelcontextprotocol/sdk/client/stdio.js';
import type { Logger } from 'pino';
import type { StdioEndpoint } from '../../core/mcp/endpoints.js';
import { within } from '../../core/kernel/base/timeouts.js';

const GRACE_MS = 1000;

/** Its input is a pipe from the worker, which the system closes however the worker ends. */
const WATCHDOG = 'read _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

export interface ServerProcess {
  child: ChildProcessWithoutNullStreams;
  /** Ends the server and all that it started. */
  end(): Promise<void>;
}

/**
 * Starts a server as the leader of a process group. A wrapper such as npx is only its real server's ancestor, so it
 * is the group that must be ended. Ctrl-C does not reach that group either, which lets running calls finish.
 */
export function startProcess({ command, args, env, cwd }: StdioEndpoint, log: Logger): ServerProcess {
  const child = spawn(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env }, detached: true });
  const { pid } = child;
  if (pid === undefined) return { child, end: async () => {} };

  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'longwatch-watchdog', String(pid)], {
    env: getDefaultEnvironment(),
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  }).on('error', () => log.warn('/bin/sh did not start, so this MCP server may outlive a worker that is killed'));

  // Not 'exit': the pipes stay open while the server behind a wrapper is still finishing.
  const closed = new Promise((resolve) => child.once('close', resolve));
  const grace = () => within(GRACE_MS, () => closed).catch(() => {});
  async function end(group: number): Promise<void> {
    child.stdin.end();
    if (child.exitCode === null && child.signalCode === null) await grace();
    signalGroup(group, 'SIGTERM');
    await grace();
    signalGroup(group, 'SIGKILL');
    await grace();
    watchdog.kill('SIGKILL');
    for (const pipe of [child.stdout, child.stderr]) pipe.destroy();
  }
  let ending: Promise<void> | undefined;
  return { child, end: () => (ending ??= end(pid)) };
}

function signalGroup(leader: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-leader, signal);
  } catch {
    // Nothing is left of it.
  }
}

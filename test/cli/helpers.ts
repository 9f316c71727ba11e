import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../support/cleanup.js';
import { uniqueName } from '../support/longwatch.js';
import { runCli, spawnCli } from '../support/processes.js';
import { cleanEnv } from '../support/servers.js';
import { until } from '../support/until.js';

/** The CLI as typed in one folder, with these variables set. */
export function shell(variables = {}, cwd = tempFolder()) {
  const options = { env: { ...cleanEnv, ...variables }, cwd };
  const run = (...args: string[]) => runCli(args, options);
  return {
    cwd,
    run,
    spawn: (...args: string[]) => spawnCli(args, options),
    /** The output of a command that must succeed. */
    async json(...args: string[]) {
      const { code, stdout, stderr } = await run(...args, '--json');
      assert.equal(code, 0, stderr);
      return JSON.parse(stdout);
    },
    /**
     * Runs a command such as `approve` or `resume`, and asserts that the job applied it.
     * While the outcome is `pending` (exit code 2), it sends the command again with the same id.
     * Use it after killing a worker: Temporal waits ten seconds before it retries that worker's task.
     */
    async intervene(...args: string[]) {
      const id = uniqueName('cmd');
      const { code, stdout, stderr } = await until(async () => {
        const result = await run(...args, '--id', id, '--json');
        return result.code !== 2 && result;
      });
      assert.equal(code, 0, stderr);
      assert.equal(JSON.parse(stdout).outcome, 'applied');
    },
  };
}

/** A shell aimed at an installation's API, as a new member who has no jobs. */
export async function memberShell(lw) {
  const { url } = await lw.serve();
  const { token } = await lw.client.createUser({ id: uniqueName('u') });
  return shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: token });
}

/** A failure is one line with its code and a remedy, and nothing else. */
export async function assertFails(ran: ReturnType<typeof runCli>, code: string, pattern: RegExp) {
  const result = await ran;
  assert.match(result.stderr, new RegExp(`^${code}: [^\\n]+\\n$`));
  assert.match(result.stderr, pattern);
  assert.deepEqual([result.code, result.stdout], [1, '']);
}

function liveProcesses() {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

/** A process and all its descendants, parents first. */
export function familyOf(root: number, all = liveProcesses()): number[] {
  return [root, ...all.filter(({ parent }) => parent === root).flatMap(({ pid }) => familyOf(pid, all))];
}

export function survivorsOf(pids: number[]) {
  return liveProcesses().filter(({ pid }) => pids.includes(pid));
}

export function refundsIn(folder: string) {
  const lines = readFileSync(join(folder, 'support-ledger.jsonl'), 'utf8').trim().split('\n');
  return lines
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === 'refund')
    .map(({ chargeId, amount }) => [chargeId, amount]);
}

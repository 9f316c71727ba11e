import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Client, Connection } from '@temporalio/client';
import postgres from 'postgres';
import { createClient, type Intervention, type Outcome } from '../dist/index.js';

export interface Servers {
  databaseUrl: string;
  temporalAddress: string;
}

/** `longwatch dev --no-worker` as a user runs it, in a process of its own, on a new data folder. */
export async function startDev() {
  const dataDir = await mkdtemp(join(tmpdir(), 'longwatch-bench-'));
  const children: ChildProcess[] = [];

  async function start(command: string[], more: NodeJS.ProcessEnv = {}) {
    const args = ['dist/cli/main.js', ...command, '--json', '--data-dir', dataDir];
    const env = { PATH: process.env.PATH, HOME: process.env.HOME, LONGWATCH_LOG_LEVEL: 'error', ...more };
    const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    createInterface(child.stderr).on('line', (line) => line.startsWith('Stopping.') || console.error(line));
    children.push(child);
    const stop = async () => child.kill('SIGTERM') && (await once(child, 'exit'));
    for await (const line of createInterface(child.stdout)) return { line, pid: child.pid, stop };
    throw new Error(`longwatch ${command[0]} did not start`);
  }

  // The benchmark is one caller, and far busier than a person.
  const { line } = await start(['dev', '--no-worker', '--port', '0'], { LONGWATCH_RATE_LIMIT: 'off' });
  const { url, token, databaseUrl, temporalAddress } = JSON.parse(line) as Record<string, string | undefined>;
  if (!url || !databaseUrl || !temporalAddress) throw new Error(`longwatch dev did not start: ${line}`);
  const client = createClient({ databaseUrl, temporalAddress, env: {} });
  const sql = postgres(databaseUrl, { onnotice: () => {} });

  async function request(path: string, body?: object): Promise<unknown> {
    const init = body && { method: 'POST', body: JSON.stringify(body) };
    const response = await fetch(`${url}/api${path}`, { ...init, headers: { authorization: `Bearer ${token}` } });
    if (!response.ok) throw new Error(`${path} gave ${response.status}: ${await response.text()}`);
    return response.json();
  }

  return {
    url,
    client,
    sql,
    databaseUrl,
    temporalAddress,
    dataDir,
    request,
    /** Runs another `longwatch` command, and gives the first line that it prints. */
    start,
    /** `longwatch worker` with the benchmark's config. Gives its process id. */
    startWorker: async (env?: NodeJS.ProcessEnv) => (await start(['worker', '--config', 'bench'], env)).pid,
    /** Over HTTP, and it must be applied. */
    async intervene(jobId: string, intervention: Intervention): Promise<void> {
      const outcome = (await request(`/jobs/${jobId}/interventions`, intervention)) as Outcome;
      if (outcome.outcome !== 'applied')
        throw new Error(`${intervention.kind} was not applied: ${JSON.stringify(outcome)}`);
    },
    async historyBytes(jobId: string): Promise<number> {
      const connection = await Connection.connect({ address: temporalAddress });
      const { historySize } = await new Client({ connection }).workflow.getHandle(jobId).describe();
      await connection.close();
      return historySize ?? Number.NaN;
    },
    async stop(): Promise<void> {
      await Promise.all([client.close(), sql.end()]);
      for (const child of children.toReversed()) if (child.kill('SIGTERM')) await once(child, 'exit');
      await rm(dataDir, { recursive: true, force: true });
    },
  };
}

export type Dev = Awaited<ReturnType<typeof startDev>>;

export function percentile(samples: number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1] ?? Number.NaN;
}

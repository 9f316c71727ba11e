import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Client, Connection } from '@temporalio/client';
import { createClient, type Intervention, type Outcome } from 'longwatch';

/** `longwatch dev` as a user runs it, in a process of its own, on a new data folder. */
export async function startDev(providerUrl: string) {
  const dataDir = await mkdtemp(join(tmpdir(), 'longwatch-bench-'));
  const args = ['dist/cli/main.js', 'dev', '--json', '--port', '0', '--config', 'bench', '--data-dir', dataDir];
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, OPENAI_COMPATIBLE_BASE_URL: providerUrl };
  const dev = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const [line] = (await once(createInterface(dev.stdout), 'line')) as [string];
  const { url, token, databaseUrl, temporalAddress } = JSON.parse(line) as Record<string, string | undefined>;
  if (!url || !databaseUrl) throw new Error(`longwatch dev did not start: ${line}`);
  const client = createClient({ databaseUrl, temporalAddress, env: {} });

  return {
    client,
    databaseUrl,
    /** Over HTTP, and it must be applied. */
    async intervene(jobId: string, intervention: Intervention): Promise<void> {
      const request = {
        method: 'POST',
        headers: { authorization: `Bearer ${token}` },
        body: JSON.stringify(intervention),
      };
      const outcome = (await (await fetch(`${url}/api/jobs/${jobId}/interventions`, request)).json()) as Outcome;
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
      await client.close();
      dev.kill('SIGTERM');
      await once(dev, 'exit');
      await rm(dataDir, { recursive: true, force: true });
    },
  };
}

export type Dev = Awaited<ReturnType<typeof startDev>>;

export function percentile(samples: number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1] ?? Number.NaN;
}

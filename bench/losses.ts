import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common/lib/time.js';
import { report } from './report.js';
import type { Dev } from './stack.js';

const namespace = 'default';
const JOBS = 10_000;
const AT_ONCE = 20;
const SINGLE_LOSSES = 3;

async function secondsUntil(isDone: () => Promise<boolean>): Promise<number> {
  const began = performance.now();
  while (!(await isDone())) await sleep(250);
  return (performance.now() - began) / 1000;
}

/** Among 10,000 live jobs, deletes one workflow at a time, and then the whole namespace, under a running worker. */
export async function benchLosses(dev: Dev): Promise<void> {
  const { sql } = dev;
  // This worker only publishes the agent. The next one is busy with the jobs' first turns while it looks for losses.
  process.kill(Number(await dev.startWorker()), 'SIGTERM');
  for (let started = 0; started < JOBS; started += AT_ONCE)
    await Promise.all(Array.from({ length: AT_ONCE }, () => dev.client.startJob({ agent: 'payer', prompt: 'Go.' })));
  await dev.startWorker();
  await secondsUntil(async () => (await sql`select from longwatch.jobs where run_id is null limit 1`).length === 0);
  const connection = await Connection.connect({ address: dev.temporalAddress });
  const { workflowService, operatorService } = connection;

  const samples: number[] = [];
  for (const { id } of await sql<
    { id: string }[]
  >`select id from longwatch.jobs order by random() limit ${SINGLE_LOSSES}`) {
    await workflowService.deleteWorkflowExecution({ namespace, workflowExecution: { workflowId: id } });
    samples.push(await secondsUntil(async () => (await dev.client.getJob(id)).target.attempt > 1));
  }
  const each = samples.map((seconds) => seconds.toFixed(0)).join(', ');
  report('one lost workflow among 10,000, seconds until it is found', Math.max(...samples), 60, `the worst of ${each}`);

  await operatorService.deleteNamespace({ namespace, namespaceDeleteDelay: msToTs('1d') });
  await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: msToTs('1d') });
  const found = await secondsUntil(
    async () => (await sql`select from longwatch.jobs where attempt = 1 limit 1`).length === 0,
  );
  report('all 10,000 lost, seconds until that is found', found, 60);
  const started = await secondsUntil(
    async () => (await sql`select from longwatch.jobs where run_id is null limit 1`).length === 0,
  );
  report('seconds more until each has a new workflow', started, null);
  await connection.close();
}

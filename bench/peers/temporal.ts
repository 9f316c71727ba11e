import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import type * as Sdk from '@temporalio/worker';
import { compete, hasWrites, servers } from './contender.js';
import { ANSWER } from './script.js';

/** Competes with a plain Temporal worker, whose workflow `work` takes the number of turns, and whether some write. */
export async function competeOnTemporal(sdk: typeof Sdk, options: Sdk.WorkerOptions): Promise<void> {
  const address = servers.temporalAddress;
  sdk.Runtime.install({ logger: new sdk.DefaultLogger('ERROR') });
  const worker = await sdk.Worker.create({ ...options, connection: await sdk.NativeConnection.connect({ address }) });
  void worker.run();
  const { workflow } = new Client({ connection: await Connection.connect({ address }) });
  compete(async (turns) => {
    const workflowId = randomUUID();
    const answer: unknown = await workflow.execute('work', {
      workflowId,
      taskQueue: options.taskQueue,
      args: [turns, hasWrites],
    });
    return { answer, workflowId };
  }, ANSWER);
}

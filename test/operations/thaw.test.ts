import assert from 'node:assert/strict';
import { NativeConnection, Worker } from '@temporalio/worker';
import { STALL_TOLERANCE } from '../../workers/worker.js';
import { installation } from '../support/longwatch.js';

describe('a worker that is frozen in workflow code', () => {
  it('is given two minutes by this release of the SDK, which does not declare the option', async () => {
    const lw = await installation();
    const connection = await NativeConnection.connect({ address: lw.env.TEMPORAL_ADDRESS });
    const activities = { nothing: async () => {} };
    const worker = await Worker.create({ ...STALL_TOLERANCE, connection, taskQueue: lw.name, activities });
    await worker.runUntil(async () => {});
    await connection.close();

    assert.equal(worker.options.isolateExecutionTimeoutMs, 120_000);
  });
});

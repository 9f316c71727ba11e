import assert from 'node:assert/strict';
import { clearCheckpoints, saveCheckpoints } from '../../../store/kernel/jobs/namespaces.js';
import { listLastActiveRuns, restartJobs, withJobIds } from '../../../store/kernel/jobs/restarts.js';
import { call, desk, spyTool } from '../../support/longwatch.js';

describe('a checkpoint of what Temporal has (scripted model)', () => {
  it('still counts after its job has ended, and restarts the jobs only once', async () => {
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    const [{ jobSeq, runId }] = await listLastActiveRuns(lw.db, lw.name, 1);
    const saved = [{ jobSeq, runId, eventId: 1, eventTime: '' }];
    await lw.answer(approval, 'deny');
    await lw.ended(id);
    await lw.worker.stop();

    assert.deepEqual(await withJobIds(lw.db, lw.name, saved), [{ ...saved[0], workflowId: id }]);
    await saveCheckpoints(lw.db, lw.name, saved);
    const clear = () => clearCheckpoints(lw.db, lw.name, saved);
    assert.deepEqual([await clear(), await clear()], [true, false]);

    await lw.db`update longwatch.jobs set ended_at = now() - interval '2 hours' where id = ${id}`;
    assert.deepEqual(await withJobIds(lw.db, lw.name, saved), [], 'its history may have expired');
  });

  it('still counts after its job was restarted alone', async () => {
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
    const id = await lw.start();
    await lw.parked(id);
    await lw.worker.stop();
    const [{ jobSeq, runId }] = await listLastActiveRuns(lw.db, lw.name, 1);
    const saved = [{ jobSeq, runId, eventId: 1, eventTime: '' }];

    await restartJobs(lw.db, lw.name, id);

    assert.deepEqual(await withJobIds(lw.db, lw.name, saved), [{ ...saved[0], workflowId: id }]);
  });
});

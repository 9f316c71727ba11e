import assert from 'node:assert/strict';
import { insertIntervention } from '../../../store/kernel/jobs/interventions.js';
import { findJob } from '../../../store/kernel/jobs/jobs.js';
import { MEBIBYTE } from '../../support/endless.js';
import { call, desk, spyTool, uniqueName } from '../../support/longwatch.js';

it('applies a pile of large messages in order, and rejects those past 8 MiB unread (scripted model)', async () => {
  const lw = await desk([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
  const id = await lw.start();
  await lw.parked(id);
  const job = await findJob(lw.db, id);
  // As if they had been sent while Temporal was down.
  for (const name of ['a', 'b', 'c', 'd']) {
    const payload = { id: name, kind: 'inject_message', text: MEBIBYTE.repeat(3) };
    await insertIntervention(lw.db, job, { ref: uniqueName(), id: name, payload, issuedBy: 'admin', via: 'client' });
  }
  await lw.client.intervene(id, { id: 'e', kind: 'cancel' });

  const outcomes = (await lw.log(id, 'intervention')).map((entry) => `${entry.id} ${entry.code ?? entry.outcome}`);
  assert.deepEqual(outcomes, ['a applied', 'b applied', 'c applied', 'd too_much_unread', 'e applied']);
});

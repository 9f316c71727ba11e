import assert from 'node:assert/strict';
import { postgresDoctor } from '../../../agents/index.js';
import { installation } from '../../support/longwatch.js';
import { allBut, finishJob } from './jobs.js';
import { usePatient } from './patient.js';

describe("postgresDoctor's settings", () => {
  const patient = usePatient();

  it('goes by the thresholds that an admin sets, whose defaults are its options', async () => {
    const lw = await installation();
    const options = { url: patient.url, thresholds: { lockWait: '1ms' }, skip: allBut('connection_exhaustion') };
    await lw.work({ agents: { doctor: postgresDoctor(options) } });
    const set = (settings) => lw.client.updateAgent('doctor', { settings });
    const examine = async () => finishJob(lw, (await lw.client.startJob({ agent: 'doctor' })).id, 'deny');
    await assert.rejects(set({ lockWait: '2 years' }), /settings.lockWait: must be a duration from 1ms to 365d/);

    const { settings } = await set({ connectionShare: 0.001 });
    assert.deepEqual([settings.lockWait, settings.idleTransaction, settings.connectionShare], ['1ms', '5m', 0.001]);
    assert.deepEqual((await examine()).standings, { connection_exhaustion: 'confirmed' });

    await set(null);
    assert.deepEqual((await examine()).standings, {});
  });
});

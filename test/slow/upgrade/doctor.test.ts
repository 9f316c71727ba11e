import assert from 'node:assert/strict';
import { Client, Connection } from '@temporalio/client';
import { Worker } from '@temporalio/worker';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { WORKFLOW_BUNDLE } from '../../../workers/worker.js';
import { afterTest } from '../../support/cleanup.js';
import { usePatient } from '../../agents/doctor/patient.js';
import { api, project } from './project.js';
import { buildOf, RELEASES } from './releases.js';

describe('the Postgres doctor across an upgrade', function () {
  this.timeout(900_000);
  const patient = usePatient();

  it("runs a remedy that the old build asked for, makes the new checks, and keeps a provider's slot", async () => {
    const { commit } = RELEASES.find(({ name }) => name === 'format version 1');
    const [earlier, folder, env] = [await buildOf(commit), project('doctor.config.ts'), { PATIENT_URL: patient.url() }];
    await patient.admin().unsafe("create sequence spent maxvalue 9; select setval('spent', 9)");
    for (const slot of ['wal_retention_slot', 'mine']) await patient.abandonSlot(slot);
    const old = await folder.dev(earlier, 'old', env);
    const job = await api(old.url, old.token).start('doctor');
    const approval = await api(old.url, old.token).parked(job);
    assert.equal(approval.args.targets.length, 2);
    await old.stop();

    const { url, temporalAddress } = await folder.dev(PACKAGE_ROOT, 'new', env);
    const admin = api(url, old.token);
    await admin.approve(approval);
    const { status, output } = await admin.ended(job);

    assert.equal(status, 'completed');
    const found = output.hypotheses.filter(({ standing }) => standing !== 'rejected');
    assert.deepEqual(Object.fromEntries(found.map(({ hypothesis, standing }) => [hypothesis, standing])), {
      abandoned_slot: 'mended',
      sequence_exhaustion: 'confirmed',
    });
    assert.deepEqual(await patient.slots(), ['wal_retention_slot']);

    // The run began with one activity for the whole loop, and went on in phases. Such a history must replay too.
    const connection = await Connection.connect({ address: temporalAddress });
    afterTest(() => connection.close());
    const handle = new Client({ connection }).workflow.getHandle(job);
    assert.deepEqual((await handle.result()).confirmed.toSorted(), ['abandoned_slot', 'sequence_exhaustion']);
    await Worker.runReplayHistory({ workflowBundle: { codePath: WORKFLOW_BUNDLE } }, await handle.fetchHistory());
  });
});

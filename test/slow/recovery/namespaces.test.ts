import assert from 'node:assert/strict';
import { readinessCheck } from '../../../client/kernel/base/readiness.js';
import { repairIfLost } from '../../../client/kernel/jobs/lost-runs.js';
import { findJob } from '../../../store/kernel/jobs/jobs.js';
import { checkServers } from '../../../workers/operations/index.js';
import { newNamespace, serversAt } from '../../support/deployment.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { lossesOf } from '../../support/losses.js';
import { until } from '../../support/until.js';

const WRONG = { code: 'wrong_namespace', message: /run in the namespace default/ };

async function twoNamespaces() {
  const pay = spyTool();
  const agent = { tools: { pay: pay.tool }, schedule: { every: '365d' }, hasWork: () => false };
  const lw = await desk([call('pay'), 'Done.'], agent);
  const env = { TEMPORAL_NAMESPACE: await newNamespace() };
  const workThere = () => lw.work({ agents: { desk: { model: lw.model, instructions: 'Help.', ...agent } } }, env);
  return { lw, pay, there: await serversAt(env)(), workThere };
}

const scheduleIn = ({ temporal }, { name }) => temporal.schedule.getHandle(`${name}/desk`).describe();

describe('two Temporal namespaces and one database (scripted model)', () => {
  it('refuses a worker in the wrong one, and lets a client there take, fail or schedule nothing', async () => {
    const { lw, pay, there, workThere } = await twoNamespaces();
    const [card] = await lw.parked(await lw.start());

    await assert.rejects(workThere(), WRONG);
    await assert.rejects(repairIfLost(there.backend, await findJob(lw.db, card.jobId)), WRONG);
    await assert.rejects(there.client.triggerAgent('desk'), WRONG);
    await assert.rejects(readinessCheck(there.backend)(), WRONG);
    assert.ok((await checkServers({ env: there.env }, lw.name)).some(({ code }) => code === WRONG.code));

    // What the client stores, the right worker carries out.
    await there.client.updateAgent('desk', { enabled: false });
    const started = await there.client.startJob({ agent: 'desk', prompt: 'Go.' });
    await there.client.intervene(card.jobId, { kind: 'respond_to_approval', approvalId: card.id, decision: 'approve' });
    await lw.parked(started.id);
    await until(async () => (await scheduleIn(lw, lw)).state.paused);
    const { status, target } = await lw.ended(card.jobId);
    assert.deepEqual([status, target, pay.runs.length, await lossesOf(lw)], ['completed', card.target, 1, []]);
    await assert.rejects(scheduleIn(there, lw), { name: 'ScheduleNotFoundError' });
    await assert.rejects(there.temporal.workflow.getHandle(started.id).describe(), { name: 'WorkflowNotFoundError' });
  });

  it('stops a worker whose jobs moved away while it was cut off', async () => {
    const { lw, there } = await twoNamespaces();
    const { namespaceId } = there.backend;
    await lw.db`update longwatch.namespaces set namespace_id = ${namespaceId}, location = 'elsewhere' where task_queue = ${lw.name}`;
    await assert.rejects(lw.worker.done, { code: 'wrong_namespace', message: /run in elsewhere/ });
  });

  it('moves with its workers and back, and the runs that were left behind do nothing', async () => {
    const { lw, pay, there, workThere } = await twoNamespaces();
    const cards = [...(await lw.parked(await lw.start())), ...(await lw.parked(await lw.start()))];
    const [denied, kept] = cards.map((card) => ({ kind: 'respond_to_approval', approvalId: card.id, ...card.target }));
    await lw.worker.stop();

    const moved = await workThere();
    await there.client.intervene(cards[0].jobId, { ...denied, decision: 'deny' });
    await lw.ended(cards[0].jobId);
    assert.equal((await scheduleIn(there, lw)).state.paused, false);
    await there.client.updateAgent('desk', { enabled: false });
    await until(async () => (await lw.client.getJob(cards[1].jobId)).target.runId);
    await moved.stop();

    await lw.signal(cards[0].jobId, { ...denied, decision: 'approve' });
    await lw.deploy();
    await assert.rejects(
      lw.temporal.workflow.getHandle(cards[0].jobId).result(),
      ({ cause }) => cause.type === 'reset_unsupported',
    );
    await lw.client.intervene(cards[1].jobId, { ...kept, decision: 'approve' });
    assert.equal((await lw.ended(cards[1].jobId)).status, 'completed');
    assert.deepEqual(
      pay.runs.map(({ ctx }) => ctx.jobId),
      [cards[1].jobId],
    );
    assert.deepEqual([(await scheduleIn(lw, lw)).state.paused, (await lossesOf(lw)).length], [true, 2]);
  });
});

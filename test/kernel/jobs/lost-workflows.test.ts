import assert from 'node:assert/strict';
import { repairIfLost } from '../../../client/kernel/jobs/lost-runs.js';
import { findJob } from '../../../store/kernel/jobs/jobs.js';
import { listLiveRuns } from '../../../store/kernel/jobs/restarts.js';
import { findUnlisted } from '../../../workers/kernel/run-checks.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { lossesOf } from '../../support/losses.js';
import { gate, until } from '../../support/until.js';

function lose({ temporal }, workflowId: string) {
  return temporal.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution: { workflowId } });
}

const attemptOf = async (lw, id) => (await lw.client.getJob(id)).target.attempt;

describe('a workflow that Temporal lost (scripted model)', () => {
  it('is restarted with its approval, deadline and pause, takes answers to its old run, and is reported once', async () => {
    const pay = spyTool();
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });
    const jobs = await Promise.all([lw.start(), lw.start(), lw.start()]);
    const [, paused, answered] = jobs;
    const cards = (await Promise.all(jobs.map((id) => lw.parked(id)))).flat();
    await lw.client.intervene(paused, { kind: 'pause_resume', paused: true });
    await lw.worker.stop();
    // This answer reaches the old run, which is lost before any worker sees it.
    const answering = lw.answer(cards[2], 'approve', { ...cards[2].target, id: 'early' });
    await until(async () => (await lw.db`select from longwatch.interventions where id = 'early' and signalled`).length);

    for (const id of jobs) await lose(lw, id);
    await lw.deploy();

    assert.equal((await lw.ended(answered)).status, 'completed');
    await answering;
    assert.equal((await lw.client.getIntervention(answered, 'early')).outcome, 'applied');
    for (const card of cards.slice(0, 2)) {
      const [again] = await lw.parked(card.jobId);
      assert.deepEqual([again.id, again.expiresAt, again.target.attempt], [card.id, card.expiresAt, 2]);
      assert.equal((await lw.answer(card, 'approve', card.target)).outcome, 'applied');
    }
    assert.equal((await lw.ended(jobs[0])).status, 'completed');
    assert.deepEqual([(await lw.client.getJob(paused)).status, pay.runs.length], ['paused', 2]);
    await lw.client.intervene(paused, { kind: 'pause_resume', paused: false });
    assert.deepEqual([(await lw.ended(paused)).status, pay.runs.length, lw.requests.length], ['completed', 3, 6]);
    assert.equal((await lossesOf(lw)).length, 1);
  });

  it("is the only suspect that Temporal's visibility store gives, among running ones", async () => {
    const lw = await desk(['Done.']);
    await lw.worker.stop();
    const [lost] = await Promise.all([lw.start(), lw.start(), lw.start()]);
    const runs = await listLiveRuns(lw.db, lw.name);
    await until(async () => (await findUnlisted(lw.backend, runs)).length === 0);

    await lose(lw, lost);

    const suspects = await until(() => findUnlisted(lw.backend, runs).then((found) => found.length > 0 && found));
    assert.deepEqual(
      suspects.map(({ workflowId }) => workflowId),
      [lost],
    );
  });

  it('does not repeat a write that had started, and keeps its late result', async () => {
    const finish = gate();
    const pay = spyTool({ approval: false, run: () => finish.opened.then(() => 'paid') });
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });
    const id = await lw.start();
    await until(() => pay.runs.length);

    await lose(lw, id);
    const [question] = await lw.parked(id);
    finish.open();
    await until(async () => (await lw.client.getCall(id, pay.runs[0].ctx.idempotencyKey)).output);
    await lw.answer(question, 'approve');

    assert.deepEqual([question.kind, (await lw.ended(id)).status], ['unknown_outcome', 'completed']);
    assert.deepEqual([pay.runs.length, lw.results()[0].text], [1, 'paid']);
  });

  it('restarts with its sub-agent, even while paused, whichever of the two was lost, and does not retry a sub-agent that failed', async () => {
    const pay = spyTool();
    const script = ({ turn, messages }) =>
      turn > 1 ? messages.at(-1).text : messages[0].text === 'Go.' ? call('ask', { prompt: 'Pay.' }) : call('pay');
    const lw = await desk(script, { tools: { pay: pay.tool, ask: { agent: 'desk' } } });
    const parents = await Promise.all([lw.start(), lw.start(), lw.start()]);
    const cards = (await Promise.all(parents.map((id) => lw.parked(id)))).flat();
    const children = cards.map(({ jobId }) => jobId);
    await lw.client.intervene(parents[0], { kind: 'pause_resume', paused: true });

    for (const id of [parents[0], children[1], parents[2]]) await lose(lw, id);
    for (const id of children) await repairIfLost(lw.backend, await findJob(lw.db, id));
    for (const id of children)
      await until(async () => (await attemptOf(lw, id)) === 2 && (await lw.client.getJob(id)).target.runId);
    for (const card of cards.slice(0, 2)) await lw.answer(card, 'approve', card.target);
    await lw.client.intervene(parents[0], { kind: 'pause_resume', paused: false });
    await lw.temporal.workflow.getHandle(children[2]).terminate();

    const outputs = await Promise.all(parents.map(async (id) => (await lw.ended(id)).output));
    assert.deepEqual([outputs[0], outputs[1], pay.runs.length], ['done', 'done', 2]);
    assert.match(outputs[2], /The sub-agent failed \(the workflow was terminated/);
  });
});

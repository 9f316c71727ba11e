import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { caller } from '../http/helpers.js';
import { obedientDesk, pay, payTool } from '../access/helpers.js';
import { call, desk, recordingModel, spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

const plain = z.object({ to: z.string().default('ann'), amount: z.number() });
const reworded = z
  .object({ to: z.string().describe('Who is paid').default('ann'), amount: z.number().meta({ examples: [5] }) })
  .meta({ title: 'A payment' });
const changed = plain.extend({ currency: z.string().default('JPY') });

/** An agent with the tool `pay`, and a way to deploy another version of that tool. */
async function office(definition = {}, config = {}) {
  const paying = payTool({ input: plain, ...definition });
  const lw = await obedientDesk({ tools: { pay: paying.tool } }, config);
  let { worker } = lw;
  async function redeploy(changes?: object, more = {}) {
    await worker.stop();
    const tools = changes ? { pay: { ...paying.tool, ...changes } } : {};
    worker = await lw.work({ ...config, agents: { desk: { model: lw.model, instructions: 'Help.', tools } }, ...more });
  }
  return { ...lw, paying, redeploy, ann: await lw.person() };
}

const closed = ({ client }, { id }) =>
  until(async () => {
    const approval = await client.getApproval(id);
    return approval.status === 'cancelled' && approval;
  });

describe('a deploy that rewords a tool (scripted model)', () => {
  it('keeps a parked approval valid, with the hash that was shown, and lets it be edited', async () => {
    const { ann, paying, redeploy } = await office();
    const ids = [await ann.start(pay(1)), await ann.start(pay(2))];
    const [first, second] = await Promise.all(ids.map(ann.parked));
    await redeploy({ input: plain.describe('An earlier wording') });
    await redeploy({ input: reworded, description: 'Pays someone' });

    const outcome = await ann.answer(first, 'approve', { argsHash: first.argsHash });
    assert.deepEqual([outcome.outcome, outcome.detail], ['applied', undefined]);
    assert.deepEqual(await ann.resultsOf(ids[0]), ['done']);
    assert.equal((await ann.client.getApproval(first.id)).editedArgs, null);
    await ann.answer(second, 'approve', { args: { amount: 20 } });
    await ann.ended(ids[1]);
    assert.deepEqual(
      paying.args().map(({ amount }) => amount),
      [1, 20],
    );
  });

  it('runs a call that was approved while its job was paused', async () => {
    const { ann, redeploy } = await office();
    const id = await ann.start(pay(1));
    const approval = await ann.parked(id);
    await ann.client.intervene(id, { kind: 'pause_resume', paused: true });
    await ann.answer(approval, 'approve');
    await redeploy({ input: reworded });
    await ann.client.intervene(id, { kind: 'pause_resume', paused: false });
    assert.deepEqual(await ann.resultsOf(id), ['done']);
  });

  it('keeps a standing rule, which any other change ends', async () => {
    const { ann, redeploy } = await office();
    const id = await ann.start(pay(1));
    await ann.answer(await ann.parked(id), 'approve', { always: { vary: ['amount'] } });
    await ann.ended(id);

    await redeploy({ input: reworded });
    assert.deepEqual(await ann.run(pay(7)), ['done']);
    await ann.parked(await ann.start(pay(7, { to: 'bob' })));
    await redeploy({ input: plain.extend({ amount: z.number().max(100) }) });
    await ann.parked(await ann.start(pay(7)));
  });

  it('still refuses a call that was denied before', async () => {
    const { ann, redeploy } = await office();
    // The last call spells out a default, so only its parsed arguments are those of the first.
    const id = await ann.start(pay(1), pay(2), pay(1, { to: 'ann' }));
    await ann.answer(await ann.parked(id), 'deny', { note: 'Never.' });
    const second = await ann.parked(id);
    await redeploy({ input: reworded });
    await ann.answer(second, 'approve');
    assert.match((await ann.resultsOf(id))[2], /denied[^]*Never/);
  });
});

describe('a restart with the same config (scripted model)', () => {
  it('keeps approvals and standing rules of a tool whose defaults are generated', async () => {
    const input = plain.extend({
      ref: z.string().default(randomUUID),
      nested: z.object({ key: z.string().prefault(randomUUID).describe('A key') }).optional(),
      at: z.string().default(() => new Date().toISOString()),
    });
    const { ann, paying, redeploy } = await office({ input });
    const id = await ann.start(pay(1));
    const approval = await ann.parked(id);
    await redeploy({});
    assert.equal((await ann.answer(approval, 'approve', { always: { vary: ['ref', 'at'] } })).outcome, 'applied');
    await ann.ended(id);
    assert.deepEqual(paying.args(), [approval.args]);

    await redeploy({});
    assert.deepEqual(await ann.run(pay(1)), ['done']);
    await redeploy({ input: input.extend({ to: z.string().default('bob') }) });
    await ann.parked(await ann.start(pay(1, { to: 'ann' })));
  });

  it('looks only at the approvals that were not opened or checked under this config', async () => {
    const { ann, redeploy, db } = await office();
    const ids = [await ann.start(pay(1)), await ann.start(pay(2))];
    const [known, older] = await Promise.all(ids.map(ann.parked));
    // Either would be withdrawn if it were looked at. An earlier release records no config.
    await db`update longwatch.approvals set approvers = '{admin}' where job_id = any(${ids}::text[])`;
    await db`update longwatch.approvals set config_digest = null where id = ${older.id}`;
    await redeploy({});
    await closed(ann, older);
    assert.equal((await ann.client.getApproval(known.id)).status, 'pending');

    await redeploy({ input: reworded });
    await closed(ann, known);
  });
});

describe('a deploy that changes a tool (scripted model)', () => {
  it('closes its approvals with no answer, says why, and lets the model ask again', async () => {
    const { ann, paying, redeploy } = await office();
    const id = await ann.start(pay(1), pay(1));
    const first = await ann.parked(id);
    await redeploy({ input: changed });
    assert.match((await closed(ann, first)).note, /the tool pay was changed/);

    const second = await ann.parked(id);
    await redeploy();
    assert.match((await closed(ann, second)).note, /the tool pay was removed/);
    const results = await ann.resultsOf(id);
    assert.match(results.join('\n'), /^Not run: the tool pay was changed.*\nNot run: the tool pay was removed/);
    assert.match((await ann.answer(second, 'approve')).detail, /finished.*the tool pay was removed/);
    assert.deepEqual(paying.runs, []);
  });

  it('keeps an approval while a worker has its tool, and closes it when the last one stops', async () => {
    const { ann, paying, worker, deploy, db } = await office();
    const id = await ann.start(pay(1));
    const approval = await ann.parked(id);
    const checkedUnder = async () =>
      (await db`select config_digest from longwatch.approvals where id = ${approval.id}`)[0].configDigest;
    const before = await checkedUnder();
    await deploy({ tools: { pay: { ...paying.tool, input: changed } } });
    await until(async () => (await checkedUnder()) !== before);
    assert.equal((await ann.client.getApproval(approval.id)).status, 'pending');
    await worker.stop();
    assert.match((await closed(ann, approval)).note, /was changed/);
  });

  it('refuses a late answer from the client, over HTTP and by signal', async () => {
    const [refund, other] = [spyTool({ input: plain }), spyTool()];
    const calls = [pay(1), { tool: 'other' }];
    const lw = await desk([{ calls }, 'Done.'], { tools: { pay: refund.tool, other: other.tool } });
    const id = await lw.start();
    const approvals = await lw.parked(id, 2);
    const [stale, kept] = ['pay', 'other'].map((tool) => approvals.find((each) => each.tool === tool));
    await lw.worker.stop();
    await lw.deploy({ tools: { pay: { ...refund.tool, input: changed }, other: other.tool } });
    await closed(lw, stale);

    const answer = { kind: 'respond_to_approval', approvalId: stale.id, decision: 'approve' };
    const { url, token } = await lw.serve();
    await lw.client.intervene(id, answer);
    await caller({ url, token }).post(`/api/jobs/${id}/interventions`, answer);
    await lw.signal(id, { ...answer, ...stale.target });
    const refusals = await until(async () => {
      const entries = await lw.log(id, 'intervention');
      return entries.length === 3 && entries;
    });
    for (const { outcome, code, detail } of refusals) {
      assert.deepEqual([outcome, code], ['rejected', 'withdrawn']);
      assert.match(detail, /the tool pay was changed/);
    }

    await lw.answer(kept, 'approve');
    await lw.ended(id);
    assert.deepEqual([refund.runs.length, other.runs.length], [0, 1]);
  });

  it('refuses an answer that was sent while no worker ran', async () => {
    const { ann, paying, redeploy, worker, signal } = await office();
    const id = await ann.start(pay(1));
    const { id: approvalId, target } = await ann.parked(id);
    await worker.stop();
    await signal(id, { ...target, kind: 'respond_to_approval', approvalId, decision: 'approve', always: true });
    await redeploy({ input: changed });

    assert.match((await ann.resultsOf(id))[0], /was changed/);
    assert.equal((await ann.client.getApproval(approvalId)).status, 'cancelled');
    const entries = (await ann.client.readLog(id)).items;
    assert.equal(entries.find(({ type }) => type === 'intervention').outcome, 'rejected');
    assert.deepEqual([paying.runs, (await ann.client.listRules()).items], [[], []]);
  });

  it("tells the job's user that a call which a signal approved will not run", async () => {
    const { ann, redeploy, signal } = await office();
    const id = await ann.start(pay(1));
    const { id: approvalId, target } = await ann.parked(id);
    await ann.client.intervene(id, { kind: 'pause_resume', paused: true });
    await signal(id, { ...target, kind: 'respond_to_approval', approvalId, decision: 'approve' });
    await until(async () => (await ann.client.getApproval(approvalId)).status === 'approved');
    await redeploy({ input: changed });

    const told = await until(async () => (await ann.client.listNotifications({ exceptKind: 'approval' })).items[0]);
    assert.deepEqual(
      [told.title, told.approval],
      ['desk did not run pay, which was approved', { id: approvalId, status: 'cancelled' }],
    );
  });

  it('tells whoever approved the call of a paused job that it will not run', async () => {
    const role = uniqueName();
    const { ann, paying, redeploy, person } = await office({ approval: { approvers: [role] } });
    const bob = await person(role);
    const id = await ann.start(pay(1));
    const approval = await bob.parked(id);
    await ann.client.intervene(id, { kind: 'pause_resume', paused: true });
    await bob.answer(approval, 'approve');
    await redeploy({ input: changed });

    assert.match((await closed(bob, approval)).note, new RegExp(`was changed.*${bob.id} had approved it`));
    const [told] = (await bob.client.listNotifications()).items;
    assert.match(told.title, /did not run pay/);
    await ann.client.intervene(id, { kind: 'pause_resume', paused: false });
    assert.match((await ann.resultsOf(id))[0], /^Not run/);
    assert.deepEqual(paying.runs, []);
  });

  it('says that a write may have run, when it closes the approval to run it again', async () => {
    const { ann, redeploy } = await office({ approval: false, timeout: '50ms', run: () => gate().opened });
    const id = await ann.start(pay(1));
    const approval = await ann.parked(id);
    await redeploy({ input: changed });
    assert.match((await closed(ann, approval)).note, /may have run/);
    assert.match((await ann.resultsOf(id))[0], /^Outcome unknown/);
  });

  it('does not carry an approval over to another sub-agent', async () => {
    const helper = { model: recordingModel(['Helped.']).model, instructions: 'Help.' };
    const lw = await desk(
      [{ calls: ['moved', 'kept'].map((tool) => call(tool, { prompt: 'Go.' }).calls[0]) }, 'Done.'],
      { tools: { moved: { agent: 'one', approval: true }, kept: { agent: 'one', approval: true } } },
      { agents: { one: helper, two: helper } },
    );
    const id = await lw.start();
    const approvals = await lw.parked(id, 2);
    await lw.worker.stop();
    const kept = { agent: 'one', approval: true, description: 'Reworded' };
    await lw.deploy({ tools: { moved: { agent: 'two', approval: true }, kept } });

    const outcomes = {};
    for (const approval of approvals.toSorted((a, b) => b.tool.localeCompare(a.tool)))
      outcomes[approval.tool] = (await lw.answer(approval, 'approve')).outcome;
    assert.deepEqual(outcomes, { moved: 'rejected', kept: 'applied' });
    await lw.ended(id);
    assert.equal(lw.results()[1].text, 'Helped.');
  });

  it('closes an approval that a new rule denies, unless an edit could still pass', async () => {
    const { ann, paying, redeploy } = await office();
    const ids = [await ann.start(pay(600)), await ann.start(pay(700))];
    const [edited, dropped] = await Promise.all(ids.map(ann.parked));
    const denying = (rule) => ({ groups: { default: [{ tool: 'pay', action: 'deny', ...rule }] } });

    await redeploy({}, denying({ when: { amount: { gt: 500 } } }));
    assert.equal((await ann.answer(edited, 'approve', { args: { amount: 50 } })).outcome, 'applied');
    await ann.ended(ids[0]);
    await redeploy({}, denying({}));
    assert.match((await closed(ann, dropped)).note, /not permitted/);
    assert.deepEqual(paying.args(), [{ to: 'ann', amount: 50 }]);
  });

  it('asks again when other people must approve, or the risk is not the one that was shown', async () => {
    const [misspelt, role] = [uniqueName(), uniqueName()];
    const { ann, redeploy, person } = await office({ approval: { approvers: [misspelt] } });
    const bob = await person(role);
    const id = await ann.start(pay(1));
    const first = await ann.parked(id);

    await redeploy({ approval: { approvers: [role] } });
    assert.match((await closed(ann, first)).note, /who approves/);
    const second = await bob.parked(id);
    await redeploy({ approval: { approvers: [role] }, irreversible: true });
    await closed(bob, second);
    const third = await bob.parked(id);
    assert.equal(third.risk.irreversible, true);
    await bob.answer(third, 'approve');
    assert.deepEqual(await ann.resultsOf(id), ['done']);
  });

  it('refuses to approve while the agent is out of the config, and keeps the approval for its return', async () => {
    const { ann, redeploy, model } = await office();
    const id = await ann.start(pay(1));
    const approval = await ann.parked(id);
    await redeploy({}, { agents: { other: { model, instructions: 'Help.' } } });
    assert.equal((await ann.answer(approval, 'approve')).code, 'unknown_agent');

    await redeploy({});
    await ann.answer(approval, 'approve');
    assert.deepEqual(await ann.resultsOf(id), ['done']);
  });

  it("keeps a sub-agent's approval while its parent's agent is out of the config", async () => {
    const paying = payTool();
    const payer = { model: recordingModel([call('pay', { amount: 1 }), 'Paid.']).model, instructions: 'Pay.' };
    const agents = { payer: { ...payer, tools: { pay: paying.tool } } };
    const lw = await desk(
      [call('ask', { prompt: 'Go.' }), 'Done.'],
      { tools: { ask: { agent: 'payer' } } },
      { agents },
    );
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    await lw.worker.stop();
    const without = await lw.work({ agents });
    assert.equal((await lw.answer(approval, 'approve')).code, 'unknown_agent');

    await without.stop();
    await lw.deploy();
    await lw.answer(approval, 'approve');
    assert.deepEqual([(await lw.ended(id)).output, paying.runs.length], ['Done.', 1]);
  });
});

describe('a call that could not run (scripted model)', () => {
  it('is not put to a person when only an admin may start its sub-agent', async () => {
    const shared = { model: recordingModel(['Helped.']).model, instructions: 'Help.', scope: 'instance' };
    const lw = await obedientDesk({ tools: { ask: { agent: 'shared', approval: true } } }, { agents: { shared } });
    const ann = await lw.person();
    const id = await ann.start({ tool: 'ask', args: { prompt: 'Go.' } });
    assert.match((await ann.resultsOf(id))[0], /only an admin may run shared/);
    assert.deepEqual(await ann.approvals(id), []);
  });
});

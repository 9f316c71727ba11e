import assert from 'node:assert/strict';
import { z } from 'zod';
import { OutcomeUnknown } from '../../../core/kernel/base/errors.js';
import { spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
import { obedientDesk, pay, payTool } from '../access/helpers.js';

const read = (person, { id }) => person.client.getApproval(id);
const outcome = (person, approval, status) =>
  until(async () => {
    const { callOutcome } = await read(person, approval);
    return callOutcome?.status === status && callOutcome;
  });

describe('what came of an approved call (scripted model)', () => {
  it("follows it to its failure, and shows the tool's error to the job's user only", async () => {
    const [role, held] = [uniqueName('support'), gate()];
    const paying = payTool({
      approval: { approvers: [role], editable: ['amount'] },
      run: () => held.opened.then(() => Promise.reject(new Error('card 4242 was declined\0'))),
    });
    const lw = await obedientDesk({ tools: { pay: paying.tool } });
    const [customer, staff] = await Promise.all(['member', role].map(lw.person));
    const id = await customer.start(pay(50));
    const approval = await customer.parked(id);
    assert.equal(approval.callOutcome, null);

    await customer.client.intervene(id, { kind: 'pause_resume', paused: true });
    await staff.answer(approval, 'approve', { args: { amount: 40 }, note: 'Only the second charge' });
    await outcome(staff, approval, 'not_started');
    await customer.client.intervene(id, { kind: 'pause_resume', paused: false });
    await outcome(staff, approval, 'running');
    held.open();

    assert.equal((await outcome(staff, approval, 'failed')).detail, null);
    assert.equal((await outcome(customer, approval, 'failed')).detail, 'card 4242 was declined\0');
    assert.doesNotMatch((await customer.resultsOf(id))[0], /second charge/);
  });

  it('says that it never ran after a cancel or a withdrawal, and keeps who approved it', async () => {
    const lw = await obedientDesk({ tools: { pay: payTool().tool } });
    const ann = await lw.person();
    async function approveWhilePaused() {
      const approval = await ann.parked(await ann.start(pay(5)));
      await ann.client.intervene(approval.jobId, { kind: 'pause_resume', paused: true });
      await ann.answer(approval, 'approve', { note: 'As agreed' });
      return approval;
    }
    const [cancelled, withdrawn] = [await approveWhilePaused(), await approveWhilePaused()];
    const unanswered = await ann.parked(await ann.start(pay(5)));
    await ann.client.intervene(cancelled.jobId, { kind: 'cancel' });
    assert.equal((await outcome(ann, cancelled, 'not_run')).detail, 'the job was cancelled first.');

    await lw.worker.stop();
    await lw.deploy({ tools: {} });
    await outcome(ann, withdrawn, 'not_run');
    assert.ok((await read(ann, withdrawn)).note.endsWith(`(${ann.id} had approved it. Their note: As agreed)`));
    await until(async () => (await read(ann, unanswered)).status === 'cancelled');
    assert.equal((await read(ann, unanswered)).callOutcome, null);
  });

  it('is unknown while a person is asked whether it ran, and then follows the next run', async () => {
    const paying = payTool({ run: () => (paying.runs.length > 1 ? 'paid' : Promise.reject(new OutcomeUnknown())) });
    const lw = await obedientDesk({ tools: { pay: paying.tool } });
    const ann = await lw.person();
    const first = await ann.parked(await ann.start(pay(5)));
    await ann.answer(first, 'approve');
    await outcome(ann, first, 'unknown');
    const second = await ann.parked(first.jobId);
    await ann.client.intervene(first.jobId, { kind: 'pause_resume', paused: true });
    await ann.answer(second, 'approve');
    assert.equal((await read(ann, first)).callOutcome.status, 'unknown');
    assert.equal((await read(ann, second)).callOutcome.status, 'not_started');
    await ann.client.intervene(first.jobId, { kind: 'pause_resume', paused: false });
    assert.deepEqual(await outcome(ann, second, 'succeeded'), { status: 'succeeded', detail: null });
  });

  it('stays unknown if the next run fails, because the first may have had its effect', async () => {
    const paying = payTool({
      run: () => Promise.reject(paying.runs.length > 1 ? new Error('already paid') : new OutcomeUnknown()),
    });
    const lw = await obedientDesk({ tools: { pay: paying.tool } });
    const ann = await lw.person();
    const first = await ann.parked(await ann.start(pay(5)));
    await ann.answer(first, 'approve');
    await outcome(ann, first, 'unknown');
    const second = await ann.parked(first.jobId);
    await ann.answer(second, 'approve');
    await ann.ended(first.jobId);
    for (const approval of [first, second])
      assert.deepEqual((await read(ann, approval)).callOutcome, { status: 'unknown', detail: 'already paid' });
  });

  it('does not say of a read that was cut off that it never ran', async () => {
    const look = spyTool({ effect: 'read', approval: true, run: () => new Promise(() => {}) });
    const lw = await obedientDesk({ tools: { look: look.tool } });
    const ann = await lw.person();
    const approval = await ann.parked(await ann.start({ tool: 'look', args: {} }));
    await ann.answer(approval, 'approve');
    await until(() => look.runs.length === 1);
    await ann.client.intervene(approval.jobId, { kind: 'cancel' });
    await ann.ended(approval.jobId);
    assert.equal((await read(ann, approval)).callOutcome.status, 'failed');
  });
});

describe('an answer that no worker has taken (scripted model)', () => {
  it('is shown to all who see the approval, and so is the reason if a worker then rejects it', async () => {
    const role = uniqueName('support');
    const paying = payTool({ approval: { approvers: [role], editable: ['amount'] } });
    const lw = await obedientDesk({ tools: { pay: paying.tool }, budget: { maxTurns: 1 } });
    const [customer, staff, colleague] = await Promise.all(['member', role, role].map(lw.person));
    const spent = await customer.parked(await customer.start({ tool: 'missing' }));
    const approval = await customer.parked(await customer.start(pay(50)));
    await lw.worker.stop();

    await Promise.all([
      customer.answer(approval, 'deny'),
      customer.client.intervene(spent.jobId, { kind: 'update_budget', maxTurns: 1 }),
    ]);
    assert.equal((await read(staff, approval)).pendingAnswer, null, 'the customer may not answer');
    assert.deepEqual((await read(customer, spent)).pendingAnswer.budget, { maxTurns: 1 });
    await staff.answer(approval, 'approve', { args: { amount: 'all' }, note: 'a\0b' });
    const { pendingAnswer } = await read(colleague, approval);
    assert.deepEqual([pendingAnswer.by, pendingAnswer.args, pendingAnswer.note], [staff.id, { amount: 'all' }, 'a\0b']);

    await lw.deploy();
    const rejection = (person, asked) => until(async () => (await read(person, asked)).rejectedAnswer);
    assert.equal((await rejection(colleague, approval)).code, 'invalid_edit');
    assert.match((await rejection(customer, spent)).detail, /still waiting/);
    assert.equal((await read(colleague, approval)).pendingAnswer, null);
    await colleague.answer(approval, 'approve');
    assert.equal((await read(colleague, approval)).rejectedAnswer, null);
  });
});

describe('"always allow" with an edit (scripted model)', () => {
  it('approves nothing if another rule would decide the edited call', async () => {
    const paying = payTool();
    const groups = { default: [{ tool: 'pay', when: { amount: { gt: 100 } }, action: 'ask' }] };
    const lw = await obedientDesk({ tools: { pay: paying.tool } }, { groups });
    const ann = await lw.person();
    const approval = await ann.parked(await ann.start(pay(5)));
    const { code } = await ann.answer(approval, 'approve', { args: { amount: 500 }, always: true });
    assert.deepEqual([code, (await read(ann, approval)).status], ['always_not_offered', 'pending']);
    assert.deepEqual([paying.runs, (await ann.client.listRules()).items], [[], []]);
  });
});

describe('listing approvals (scripted model)', () => {
  it('searches for literal text, filters by who can answer, and shows the past to a new approver', async () => {
    const role = uniqueName('support');
    const send = spyTool({
      input: z.object({ text: z.string() }),
      approval: { approvers: [role], editable: ['text'] },
    });
    const lw = await obedientDesk({ tools: { send: send.tool, pay: payTool().tool } });
    const [customer, staff] = await Promise.all(['member', role].map(lw.person));
    const ask = async (call) => customer.parked(await customer.start(call));
    const approvals = {
      odd: await ask({ tool: 'send', args: { text: 'a\0b \ud800 100% "Été"\nfrom C:\\new (x)' } }),
      edited: await ask({ tool: 'send', args: { text: 'Hello' } }),
      open: await ask({ tool: 'send', args: { text: 'Later' } }),
      own: await ask(pay(77.25)),
    };
    await staff.answer(approvals.odd, 'deny', { note: 'Ticket_9' });
    await staff.answer(approvals.edited, 'approve', { args: { text: 'Goodbye' } });
    const found = async ({ client }, query) =>
      (await client.listApprovals(query)).items
        .map(({ id }) => Object.keys(approvals).find((name) => approvals[name].id === id))
        .join(' ');

    const searches = {
      odd: ['%', '_', '"éTÉ" from', 'Été"\nfrom', 'c:\\new (', 'a\0b', '\ud800 100', 'ticket_9'],
      edited: ['hello', 'goodbye'],
      'edited odd': [staff.id],
      own: ['PAY', '77.25'],
      'own open edited odd': ['desk', customer.id, ''],
      '': ['nfrom', 'u0000', 'h.llo', '.*', '[a-z]', "'; --", '\\\\'],
    };
    for (const [expected, texts] of Object.entries(searches))
      for (const search of texts) assert.equal(await found(customer, { search }), expected, search);
    assert.equal(await found(customer, { canAnswer: true }), 'own');
    assert.equal(await found(customer, { canAnswer: false, decided: false }), 'open');
    assert.equal(await found(staff, { canAnswer: true }), 'open');
    assert.equal(await found(staff, { search: 'pay' }), '');

    const newcomer = await lw.person(role);
    const { next } = await newcomer.client.listApprovals({ decided: true, search: 'send', limit: 1 });
    assert.equal(await found(newcomer, { decided: true, search: 'send', cursor: next }), 'odd');
    await assert.rejects(newcomer.client.listApprovals({ search: 'x'.repeat(201) }), { code: 'invalid_request' });
  });
});

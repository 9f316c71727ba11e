import assert from 'node:assert/strict';
import { spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
import { obedientDesk, pay, payTool } from '../access/helpers.js';

const forever = () => new Promise(() => {});

describe('who answers an approval (scripted model)', () => {
  it("lets only the tool's roles answer, and shows them that approval and nothing else of the job", async () => {
    const role = uniqueName('support');
    const paying = payTool({ approval: { approvers: [role], editable: ['amount'] } });
    const lw = await obedientDesk({
      tools: { pay: paying.tool, other: spyTool().tool },
      approver: ({ tool }) => (tool === 'pay' ? 'approve' : undefined),
    });
    const [customer, staff, admin] = await Promise.all(['member', role, 'admin'].map(lw.person));
    const id = await customer.start([pay(50), { tool: 'other' }]);
    const all = await until(async () => ((found) => found.length === 2 && found)(await customer.approvals(id)));
    const [refund, own] = ['pay', 'other'].map((name) => all.find(({ tool }) => tool === name));

    assert.deepEqual([refund.canAnswer, refund.offersAlways, own.canAnswer], [false, false, true]);
    for (const decision of ['approve', 'deny'])
      assert.equal((await customer.answer(refund, decision, { issuedBy: staff.id })).code, 'not_an_approver');
    assert.equal((await admin.answer(refund, 'approve')).code, 'unknown_job');
    assert.deepEqual((await staff.client.listApprovals()).items, [{ ...refund, user: customer.id, canAnswer: true }]);
    for (const look of ['getJob', 'readLog', 'retryJob'])
      await assert.rejects(staff.client[look](id), { code: 'unknown_job' });
    await assert.rejects(staff.client.getApproval(own.id), { code: 'unknown_approval' });
    assert.equal((await staff.answer(own, 'approve')).code, 'unknown_job');
    assert.equal((await staff.client.intervene(id, { kind: 'cancel', approvalId: refund.id })).code, 'unknown_job');
    assert.deepEqual(paying.runs, []);

    assert.equal((await staff.answer(refund, 'approve', { id: 'mine', args: { amount: 40 } })).outcome, 'applied');
    await customer.answer(own, 'deny', { id: 'theirs' });
    await customer.ended(id);
    assert.equal((await staff.client.getIntervention(id, 'mine')).outcome, 'applied');
    await assert.rejects(staff.client.getIntervention(id, 'theirs'), { code: 'unknown_job' });
    assert.deepEqual(
      paying.runs.map(({ args, ctx }) => [args.amount, ctx.user.id]),
      [[40, customer.id]],
    );
  });

  it('asks again when a deploy has made the tool need someone other than who approved', async () => {
    const role = uniqueName('support');
    const [paying, wipe, asked] = [payTool(), spyTool(), gate()];
    const approver = ({ tool }) => (tool === 'wipe' ? asked.opened.then(() => 'approve') : undefined);
    const lw = await obedientDesk({ tools: { pay: paying.tool, wipe: wipe.tool }, approver });
    const ann = await lw.person();
    const id = await ann.start([pay(5), { tool: 'wipe' }]);
    const before = await until(async () => ((found) => found.length === 2 && found)(await ann.approvals(id)));
    await ann.client.intervene(id, { kind: 'pause_resume', paused: true });
    await ann.answer(
      before.find(({ tool }) => tool === 'pay'),
      'approve',
    );
    asked.open();
    await until(async () => (await ann.approvals(id)).every(({ status }) => status === 'approved'));

    await lw.worker.stop();
    await lw.deploy({
      tools: { pay: { ...paying.tool, approval: { approvers: [role] } }, wipe: { ...wipe.tool, irreversible: true } },
    });
    await ann.client.intervene(id, { kind: 'pause_resume', paused: false });

    const again = await until(async () => ((found) => found.length === 2 && found)((await ann.approvals(id)).slice(2)));
    assert.deepEqual(
      again.map(({ status }) => status),
      ['pending', 'pending'],
    );
    assert.deepEqual([paying.runs, wipe.runs], [[], []]);
  });

  it('takes the answer of an approver in code, and leaves an ordinary park when it gives none that counts', async () => {
    const deciding = gate();
    const answers = {
      1: () => 'approve',
      2: () => ({ decision: 'deny', note: 'Never two.' }),
      3: () => ({ decision: 'approve', args: { amount: 30 } }),
      4: () => undefined,
      5: () => Promise.reject(new Error('down')),
      6: () => true,
      7: () => ({ decision: 'approve', always: true }),
      8: forever,
      9: () => deciding.opened.then(() => 'approve'),
    };
    const seen = [];
    async function approver(approval, { user }) {
      seen.push([approval.tool, (await lw.client.as(user.id).getApproval(approval.id)).status]);
      return answers[approval.args.amount]();
    }
    const [paying, wipe] = [payTool(), spyTool({ irreversible: true })];
    const lw = await obedientDesk({ tools: { pay: paying.tool, wipe: wipe.tool }, approver, maxParks: 1 });
    const ann = await lw.person();

    const alone = await ann.start(pay(1), pay(2), pay(3));
    assert.match((await ann.resultsOf(alone))[1], /automatic approver denied this call.\nTheir note: Never two/);
    assert.equal((await ann.ended(alone)).usage.parks, 0);
    assert.deepEqual(
      (await ann.approvals(alone)).map(({ decidedBy }) => decidedBy),
      Array(3).fill('(approver)'),
    );

    const parked = [pay(4), pay(5), pay(6), pay(7), pay(8), { tool: 'wipe' }].map(async (call) => {
      const id = await ann.start(call);
      const isHanging = call.args?.amount === 8;
      await until(async () => (isHanging ? seen.length === 8 : (await ann.client.getJob(id)).usage.parks === 1));
      assert.equal((await ann.answer(await ann.parked(id), 'deny')).outcome, 'applied');
      assert.equal((await ann.ended(id)).usage.parks, 1);
    });
    await Promise.all(parked);
    const mixed = await ann.start(pay(4), pay(1));
    await until(async () => (await ann.client.getJob(mixed)).usage.parks === 1);
    assert.equal((await ann.answer(await ann.parked(mixed), 'approve', { always: true })).code, 'always_not_offered');
    await ann.answer(await ann.parked(mixed), 'deny');
    assert.equal((await ann.resultsOf(mixed))[1], 'done', 'what code answers is no park, even at the cap');

    const interrupted = await ann.start(pay(9));
    await until(() => seen.length === 11);
    await ann.client.intervene(interrupted, { kind: 'inject_message', text: 'Do not pay.', priority: 'interrupt' });
    deciding.open();
    assert.match((await ann.resultsOf(interrupted))[0], /^Not run: a new message/);

    assert.deepEqual(
      seen,
      Array.from({ length: 11 }, () => ['pay', 'pending']),
    );
    assert.deepEqual([paying.args().map(({ amount }) => amount), wipe.runs], [[1, 30, 1], []]);
  });

  it('denies in place of parking for an unattended agent and its sub-agents, unless the approver says yes', async () => {
    const paying = payTool();
    const lw = await obedientDesk();
    await lw.worker.stop();
    const shared = { model: lw.model, instructions: 'Help.', askUser: true };
    const approver = ({ args }) => (args.amount === 1 ? 'approve' : undefined);
    await lw.work({
      agents: {
        desk: {
          ...shared,
          unattended: 'deny',
          approver,
          budget: { maxTurns: 4 },
          tools: { pay: paying.tool, delegate: { agent: 'clerk' } },
        },
        clerk: { ...shared, tools: { pay: paying.tool } },
        lead: { ...shared, tools: { pay: paying.tool, delegate: { agent: 'desk' } } },
      },
    });
    const ann = await lw.person();
    const question = { tool: 'ask_user', args: { questions: [{ id: 'q', text: 'Well?' }] } };

    const id = await ann.start([
      pay(1),
      pay(2),
      question,
      { tool: 'delegate', args: { prompt: JSON.stringify([pay(3)]) } },
    ]);
    const [approved, denied, unanswered, delegated] = await ann.resultsOf(id);

    assert.deepEqual([approved, unanswered], ['done', 'No answer: this agent waits for nobody.']);
    for (const result of [denied, delegated]) assert.match(result, /needs approval and this agent waits for none/);
    assert.deepEqual([paying.runs.length, (await ann.ended(id)).usage.parks], [1, 0]);
    assert.equal((await ann.ended(await ann.start(...Array(5).fill(pay(2))))).error.code, 'budget_spent');

    const prompt = JSON.stringify([{ tool: 'delegate', args: { prompt: JSON.stringify([pay(2)]) } }, pay(2)]);
    const lead = await ann.client.startJob({ agent: 'lead', prompt });
    const isAsking = ({ jobId, status }) => jobId === lead.id && status === 'pending';
    assert.equal(
      (await until(async () => (await ann.approvals(lead.id)).find(isAsking))).args.amount,
      2,
      'its parent may still ask',
    );
  });

  it('counts a park for each reply that asks, keeps the time waited, and fails a job that parks too often', async () => {
    const paying = payTool();
    const { person } = await obedientDesk({ tools: { pay: paying.tool, delegate: { agent: 'desk' } }, maxParks: 2 });
    const ann = await person();
    const id = await ann.start([pay(1), pay(2), pay(3)], pay(4), pay(5), pay(6));
    for (let answered = 0; answered < 4; answered++) await ann.answer(await ann.parked(id), 'approve');

    const { error, usage } = await ann.ended(id);
    assert.deepEqual([error.code, usage.parks, paying.runs.length], ['too_many_parks', 2, 4]);
    const waits = (await ann.approvals(id)).map(
      ({ createdAt, decidedAt }) => Date.parse(decidedAt) - Date.parse(createdAt),
    );
    assert.ok(usage.waitMs > 0 && usage.waitMs >= Math.max(...waits) / 2, `${usage.waitMs} against ${waits.join()}`);
    const [counters] = (await ann.client.listUsage()).items;
    assert.deepEqual([counters.parks, counters.waitMs], [2, usage.waitMs]);

    await ann.client.retryJob(id);
    await ann.answer(await ann.parked(id), 'approve');
    assert.deepEqual([(await ann.ended(id)).status, paying.args().at(-1).amount], ['completed', 6]);

    const parent = await ann.start(pay(1), { tool: 'delegate', args: { prompt: JSON.stringify([pay(2), pay(3)]) } });
    for (let answered = 0; answered < 2; answered++) await ann.answer(await ann.parked(parent), 'approve');
    assert.equal((await ann.ended(parent)).error.code, 'too_many_parks');
  });

  it("shows the tool's preview or says that it is withheld, flags hidden characters, and parks nothing that it would round", async () => {
    const previews = {
      1: (args) => ((args.amount = 1000), 'Pays Ann\r\n\tonce'),
      2: () => undefined,
      3: () => Promise.reject(new Error('secret')),
      4: () => `\u202e${'x'.repeat(20_000)}`,
    };
    const paying = payTool({ preview: (args) => previews[args.amount](args) });
    const { person } = await obedientDesk({ tools: { pay: paying.tool, plain: spyTool().tool } });
    const ann = await person();
    const plain = (args) => ({ tool: 'plain', args });
    const id = await ann.start([
      pay(1),
      pay(2),
      pay(3),
      pay(4),
      plain({ amount: 5, a: [{ 'k\u200b': 1 }] }),
      plain('{"id":9007199254740993}'),
    ]);

    const found = await until(async () => ((all) => all.length === 5 && all)(await ann.approvals(id)));
    const approvals = found.toSorted((a, b) => a.args.amount - b.args.amount);
    assert.deepEqual(
      approvals.map(({ preview, hiddenCharacters }) => [preview.text?.slice(-32) ?? preview.why, hiddenCharacters]),
      [
        ['Pays Ann\r\n\tonce', false],
        ['the tool withheld it', false],
        ["the tool's preview failed or took too long", false],
        ['[Cut off: 4001 more characters.]', true],
        ['the tool gives none', true],
      ],
    );
    for (const approval of approvals) await ann.answer(approval, approval === approvals[0] ? 'approve' : 'deny');
    assert.match((await ann.resultsOf(id))[5], /^Not run: the number 9007199254740993 has too many digits/);
    assert.deepEqual(paying.args(), [{ to: 'ann', amount: 1 }]);
  });
});

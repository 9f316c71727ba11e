import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { z } from 'zod';
import { findTemporal } from '../../../workers/local/temporal/binary.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

const refundInput = z.object({ chargeId: z.string(), amount: z.number().positive() });
const proposed = { chargeId: 'ch_1', amount: 49 };

async function parkedRefund(definition = {}, agent = {}) {
  const refund = spyTool({ input: refundInput, approval: { editable: ['amount'] }, ...definition });
  const lw = await desk([call('refund', proposed), 'Done.'], { tools: { refund: refund.tool }, ...agent });
  const id = await lw.start();
  const [approval] = await lw.parked(id);
  return { ...lw, refund, id, approval };
}

describe('approvals (scripted model)', () => {
  it('parks a gated call where Temporal shows it, and takes the signal that its details offer from the temporal CLI', async () => {
    const { id, approval, refund, temporal, ...lw } = await parkedRefund();
    const handle = temporal.workflow.getHandle(id);

    assert.deepEqual([(await lw.client.getJob(id)).status, refund.runs.length], ['waiting', 0]);
    const { kind, tool, expiresAt, target } = approval;
    const status = await until(async () =>
      ((found) => found.status === 'waiting' && found)(await handle.query('status')),
    );
    assert.deepEqual(
      [status.target, status.turn, status.approvals],
      [target, 1, [{ id: approval.id, kind, tool, expiresAt }]],
    );
    const query = `LongwatchAgent = 'desk' AND LongwatchUser = 'admin' AND LongwatchStatus = 'waiting' AND WorkflowId = '${id}'`;
    await until(async () => (await temporal.workflow.count(query)).count === 1);
    assert.equal(await (await handle.describe()).staticSummary(), '`desk` for `admin`');

    const { currentDetails } = await handle.query('__temporal_workflow_metadata');
    assert.ok(currentDetails.includes('`refund`') && !currentDetails.includes('ch_1'));
    const signal = [
      'workflow',
      'signal',
      '--workflow-id',
      id,
      '--name',
      'intervene',
      '--input',
      /```json\n([^`]*)/.exec(currentDetails)[1],
    ];
    await promisify(execFile)(
      await findTemporal(),
      [...signal, '--address', lw.env.TEMPORAL_ADDRESS, '--disable-config-file'],
      { env: lw.env },
    );

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual(refund.args(), [proposed]);
    assert.deepEqual(
      (await lw.log(id, 'intervention')).map(({ via, outcome }) => [via, outcome]),
      [['temporal', 'applied']],
    );
  });

  it('applies one of two simultaneous answers, tells the other so, and runs the tool once', async () => {
    const answered = gate();
    const { id, approval, refund, ...lw } = await parkedRefund({ run: () => answered.opened });

    const outcomes = await Promise.all([lw.answer(approval, 'approve'), lw.answer(approval, 'approve')]);
    answered.open();
    await lw.ended(id);

    assert.deepEqual(outcomes.map(({ outcome, code }) => `${outcome} ${code}`).toSorted(), [
      'applied undefined',
      'rejected already_decided',
    ]);
    assert.equal(refund.runs.length, 1);
  });

  it('pairs four results rightly when one call is approved, one denied, one expires and one needs nobody', async () => {
    const named = (approval) => spyTool({ approval, run: ({ n }) => `ran ${n}` });
    const [gated, brief, read] = [named(true), named({ ttl: '500ms' }), named(false)];
    const calls = ['gated', 'brief', 'gated', 'read'].map((tool, n) => ({ tool, args: { n }, id: `c${n}` }));
    const lw = await desk([{ calls }, 'Done.'], {
      tools: { gated: gated.tool, brief: brief.tool, read: { ...read.tool, effect: 'read' } },
    });

    const id = await lw.start();
    const approvals = await until(async () =>
      ((all) => all.length === 3 && all)((await lw.client.listApprovals({ job: id })).items),
    );
    await until(() => read.runs.length);
    await lw.answer(
      approvals.find(({ args }) => args.n === 2),
      'approve',
    );
    await until(() => gated.runs.length);
    await lw.answer(
      approvals.find(({ args }) => args.n === 0),
      'deny',
      { note: 'Not this one.' },
    );
    await lw.ended(id);

    assert.deepEqual([gated.args(), brief.args(), read.args()], [[{ n: 2 }], [], [{ n: 3 }]]);
    assert.deepEqual(
      lw.results().map((result) => result.id),
      ['c0', 'c1', 'c2', 'c3'],
    );
    const [denied, expired, ...ran] = lw.results().map(({ text }) => text);
    assert.match(denied, /^Not run: a person denied this call\.\nTheir note: Not this one\.$/);
    assert.match(expired, /^Not run: nobody answered .* expired/);
    assert.deepEqual(ran, ['ran 2', 'ran 3']);
    assert.deepEqual(
      (await lw.client.listApprovals({ job: id })).items.map(({ status }) => status),
      ['approved', 'expired', 'denied'],
    );
  });

  it('counts an answer by when it was received, though the worker comes back after the deadline', async () => {
    const pay = spyTool({ approval: { ttl: '6s' } });
    const lw = await desk([{ calls: [0, 1, 2, 3].map((n) => ({ tool: 'pay', args: { n } })) }, 'Done.'], {
      tools: { pay: pay.tool },
    });
    const id = await lw.start();
    const approvals = await lw.parked(id, 4);
    await until(
      async () => (await lw.history(id)).events.filter((event) => event.timerStartedEventAttributes).length === 4,
    );
    await lw.worker.stop();
    const byHand = ({ id: approvalId, target }, more) =>
      lw.signal(id, { ...target, kind: 'respond_to_approval', approvalId, decision: 'approve', ...more });

    await byHand(approvals[0], { id: 'early signal' });
    const early = lw.answer(approvals[1], 'approve', { id: 'early api' });
    await until(
      async () => (await lw.history(id)).events.filter((event) => event.timerFiredEventAttributes).length === 4,
    );
    await byHand(approvals[2], { id: 'late signal', issuedAt: approvals[2].createdAt });
    const late = lw.answer(approvals[3], 'approve', { id: 'late api', issuedAt: approvals[3].createdAt });
    await until(
      async () =>
        (await lw.history(id)).events.filter((event) => event.workflowExecutionSignaledEventAttributes).length === 4,
    );
    assert.equal((await early).outcome, 'pending');
    await lw.deploy();
    await Promise.all([late, lw.ended(id)]);

    const outcomes = await Promise.all(
      ['early signal', 'early api', 'late signal', 'late api'].map((name) => lw.client.getIntervention(id, name)),
    );
    assert.deepEqual(
      outcomes.map(({ outcome, code }) => code ?? outcome),
      ['applied', 'applied', 'expired', 'expired'],
    );
    assert.deepEqual(
      pay
        .args()
        .map(({ n }) => n)
        .toSorted((a, b) => a - b),
      [0, 1],
    );
  });

  it('rejects malformed decisions and invalid edits, then runs the edited arguments, not the proposed ones', async () => {
    const { id, approval, refund, ...lw } = await parkedRefund();
    const bad = [
      [{ decision: 'yes' }, 'malformed'],
      [{ arg: { amount: 1 } }, 'malformed'],
      [{ args: [1] }, 'malformed'],
      [{ args: { amount: Infinity } }, 'malformed'],
      [{ approvalId: 'apr_0' }, 'unknown_approval'],
      [{ argsHash: 'v1:0' }, 'wrong_hash'],
      [{ args: { amount: -1 } }, 'invalid_edit'],
      [{ args: { amount: '20' } }, 'invalid_edit'],
      [{ args: { chargeId: 'ch_2' } }, 'invalid_edit'],
      [{ args: { extra: 1 } }, 'invalid_edit'],
    ];
    for (const [fields, code] of bad) {
      const outcome = await lw.answer(approval, 'approve', fields);
      assert.deepEqual([outcome.outcome, outcome.code], ['rejected', code], JSON.stringify(fields));
    }
    const [still] = await lw.parked(id);
    assert.deepEqual([{ ...still, rejectedAnswer: null }, refund.runs], [approval, []]);

    assert.equal(
      (await lw.answer(approval, 'approve', { argsHash: approval.argsHash, args: { amount: 20 } })).outcome,
      'applied',
    );
    await lw.ended(id);

    assert.deepEqual(refund.args(), [{ chargeId: 'ch_1', amount: 20 }]);
    assert.match(lw.results()[0].text, /edited.*"amount":20/);
    const decided = await lw.client.getApproval(approval.id);
    assert.deepEqual([decided.args, decided.editedArgs.amount, decided.decidedBy], [proposed, 20, 'admin']);
    assert.equal((await lw.log(id, 'intervention')).length, bad.length + 1);
  });

  it('runs no old approval after a deploy has changed or removed its tool', async () => {
    const [changed, removed, kept] = [1, 2, 3].map(() =>
      spyTool({ input: refundInput, approval: { editable: ['amount'] } }),
    );
    const tools = { changed: changed.tool, removed: removed.tool, kept: kept.tool };
    const lw = await desk([{ calls: Object.keys(tools).map((tool) => ({ tool, args: proposed })) }, 'Done.'], {
      tools,
    });
    const id = await lw.start();
    const approvals = await lw.parked(id, 3);

    await lw.worker.stop();
    await lw.deploy({
      tools: {
        changed: { ...changed.tool, input: refundInput.extend({ currency: z.string().default('JPY') }) },
        kept: kept.tool,
      },
    });
    assert.equal(
      (await lw.answer(approvals[0], 'approve', { args: { amount: 1 } })).code,
      'withdrawn',
      'an edit must not rebind it',
    );
    for (const approval of approvals) await lw.answer(approval, 'approve');
    await lw.ended(id);

    assert.deepEqual([changed.args(), removed.args(), kept.args()], [[], [], [proposed]]);
    assert.match(lw.results()[0].text, /^Not run: the tool changed was changed/);
    assert.match(lw.results()[1].text, /^Not run: the tool removed was removed/);
  });

  it('shows the approver, hashes and runs one and the same value after defaults, transforms, -0 and NUL', async () => {
    const input = z.object({
      cents: z.number().transform((dollars) => dollars * 100),
      memo: z.string(),
      offset: z.number(),
      reference: z
        .string()
        .optional()
        .transform((given) => given ?? randomUUID()),
      urgent: z.boolean().default(false),
    });
    const pay = spyTool({ input });
    const lw = await desk([call('pay', '{"cents":5,"memo":"a\\u0000b","offset":-0,"stray":1}'), 'Done.'], {
      tools: { pay: pay.tool },
    });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    await lw.answer(approval, 'approve');
    await lw.ended(id);

    assert.deepEqual(approval.args, {
      cents: 500,
      memo: 'a\0b',
      offset: 0,
      reference: approval.args.reference,
      urgent: false,
    });
    assert.deepEqual(pay.args(), [approval.args]);
    const { inputSchema } = (await lw.client.listAgents()).items.find((agent) => agent.id === 'desk').tools[0];
    const sorted = (_, value) =>
      value?.constructor === Object
        ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
        : value;
    const canonical = JSON.stringify({ tool: 'pay', inputSchema, args: pay.args()[0] }, sorted);
    assert.equal(approval.argsHash, `v1:${createHash('sha256').update(canonical).digest('hex')}`);
  });

  it('asks for an irreversible tool whatever its approval says, and keeps a message that comes meanwhile', async () => {
    const { id, approval, refund, ...lw } = await parkedRefund({ approval: false, irreversible: true });

    for (const priority of ['normal', 'interrupt'])
      await lw.client.intervene(id, { kind: 'inject_message', text: priority, priority });
    assert.deepEqual(await lw.parked(id), [approval]);
    await lw.answer(approval, 'approve');
    await lw.ended(id);

    assert.equal(refund.runs.length, 1);
    assert.deepEqual(
      lw.requests
        .at(-1)
        .messages.slice(2)
        .map(({ text }) => text),
      ['done', 'normal', 'interrupt'],
    );
  });
});

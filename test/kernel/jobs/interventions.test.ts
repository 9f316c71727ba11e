import { insertIntervention } from '../../../store/kernel/jobs/interventions.js';
import { lockJob } from '../../../store/kernel/jobs/jobs.js';
import { readFileSync } from 'node:fs';
import { once } from 'node:events';
import { APICallError } from '@ai-sdk/provider';
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

const brief = ({ outcome, code }) => code ?? outcome;

/** One reply with a finished read, a running read, a running write and a parked call. */
async function midCalls() {
  const finishWrite = gate();
  const quick = spyTool({ effect: 'read', run: () => 'quick' });
  const slow = spyTool({ effect: 'read', run: (_, { signal }) => sleep(60_000, 'slow', { signal }) });
  const write = spyTool({ approval: false, run: () => finishWrite.opened.then(() => 'written') });
  const gated = spyTool();
  const tools = { quick: quick.tool, slow: slow.tool, write: write.tool, gated: gated.tool };
  const lw = await desk([{ calls: Object.keys(tools).map((tool) => ({ tool })) }, 'Done.'], { tools });
  const id = await lw.start();
  const [approval] = await lw.parked(id);
  await until(async () => slow.runs.length && write.runs.length && (await lw.log(id, 'tool_result')).length);
  const logged = async () =>
    (await lw.log(id, 'tool_result')).map(({ tool, status }) => `${tool} ${status}`).toSorted();
  return { ...lw, id, approval, slow, write, gated, finishWrite, logged };
}

describe('interventions (scripted model)', () => {
  const cancels = {
    'the cancel intervention': (lw) => lw.client.intervene(lw.id, { kind: 'cancel', reason: 'Enough.' }),
    "Temporal's own cancel": (lw) => lw.temporal.workflow.getHandle(lw.id).cancel(),
  };
  for (const [way, cancel] of Object.entries(cancels)) {
    it(`${way} lets a running write finish, and leaves no call without a result`, async () => {
      const lw = await midCalls();

      await cancel(lw);
      await until(() => lw.slow.runs[0].ctx.signal.aborted);
      assert.equal((await lw.client.getApproval(lw.approval.id)).status, 'cancelled');
      assert.equal((await lw.answer(lw.approval, 'approve')).outcome, 'stale_target');
      assert.equal((await lw.client.getJob(lw.id)).endedAt, null);
      lw.finishWrite.open();
      const job = await lw.ended(lw.id);

      assert.equal(job.status, 'cancelled');
      assert.match(job.error.message, /^(Enough|Cancelled in Temporal)\.$/);
      assert.deepEqual(await lw.logged(), ['gated skipped', 'quick ok', 'slow skipped', 'write ok']);
      assert.deepEqual([lw.write.runs[0].ctx.signal.aborted, lw.gated.runs.length, lw.requests.length], [false, 0, 1]);
      const closedAs = await until(async () =>
        ((name) => name !== 'RUNNING' && name)((await lw.temporal.workflow.getHandle(lw.id).describe()).status.name),
      );
      assert.equal(closedAs, way.startsWith('Temporal') ? 'CANCELLED' : 'COMPLETED');
    });
  }

  it('an interrupt drops a running read, and keeps finished results, a running write and a pending approval', async () => {
    const lw = await midCalls();

    await lw.client.intervene(lw.id, { kind: 'inject_message', text: 'Change of plan.', priority: 'interrupt' });
    await until(() => lw.slow.runs[0].ctx.signal.aborted);
    lw.finishWrite.open();
    await lw.answer(lw.approval, 'approve');
    await lw.ended(lw.id);

    assert.deepEqual(await lw.logged(), ['gated ok', 'quick ok', 'slow skipped', 'write ok']);
    assert.deepEqual(
      lw.requests[1].messages.map(({ role }) => role),
      ['user', 'assistant', 'tool', 'tool', 'tool', 'tool', 'user'],
    );
    assert.equal(lw.write.runs[0].ctx.signal.aborted, false);
  });

  it("keeps an interrupted call's late reply out of the transcript, and charges its tokens", async () => {
    const late = gate();
    const pay = spyTool({ approval: false });
    const script = ({ messages }) =>
      messages.length === 1
        ? late.opened.then(() => ({ text: 'Late.', ...call('pay'), usage: { input: 900, output: 100 } }))
        : { text: 'New.', usage: { input: 5, output: 5 } };
    const lw = await desk(script, { tools: { pay: pay.tool } });
    const id = await lw.start();
    await until(() => lw.requests.length);

    await lw.client.intervene(id, { kind: 'inject_message', text: 'Stop.', priority: 'interrupt' });
    await until(() => lw.requests[0].signal.aborted);
    assert.equal((await lw.ended(id)).output, 'New.');
    late.open();
    await until(async () => (await lw.client.getJob(id)).usage.tokens === 1010);

    assert.deepEqual(
      (await lw.log(id, 'message')).map(({ text }) => text),
      ['Go.', 'Stop.', 'New.'],
    );
    assert.deepEqual([pay.runs.length, (await lw.client.getJob(id)).usage.turns], [0, 1]);
  });

  it('keeps a cooldown that the provider gives just as its call is interrupted', async () => {
    const limited = new APICallError({
      message: 'slow down',
      url: '',
      requestBodyValues: {},
      statusCode: 429,
      responseHeaders: { 'retry-after': '3600' },
    });
    const lw = await desk(({ signal }) => once(signal, 'abort').then(() => Promise.reject(limited)));
    const id = await lw.start();
    await until(() => lw.requests.length);

    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
    await lw.client.intervene(id, { kind: 'inject_message', text: 'Stop.', priority: 'interrupt' });
    await until(async () => (await lw.log(id, 'progress')).length);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: false });

    await until(async () => (await lw.history(id)).events.some((event) => event.timerStartedEventAttributes));
    assert.equal(lw.requests.length, 1);
  });

  it('never leaves a message applied and unread when it races the last reply', async () => {
    const replies = new Map();
    const lw = await desk(({ messages }) =>
      messages.length > 1
        ? `Read: ${messages.at(-1).text}`
        : replies.get(messages[0].text).opened.then(() => 'Unread.'),
    );

    const outcomes = await Promise.all(
      Array.from({ length: 12 }, async (_, n) => {
        replies.set(`job ${n}`, gate());
        const id = await lw.start(`job ${n}`);
        await until(() => lw.requests.some(({ messages }) => messages[0].text === `job ${n}`));
        // The first is sent wholly before the reply and the last wholly after it. The rest fall where they may.
        if (n > 0) replies.get(`job ${n}`).open();
        await (n === 11 ? lw.ended(id) : sleep(n * 15));
        const sent = await lw.client.intervene(id, { kind: 'inject_message', text: 'Wait!' });
        replies.get(`job ${n}`).open();
        const { output } = await lw.ended(id);
        return [(await lw.client.getIntervention(id, sent.id)).outcome, output].join(': ');
      }),
    );

    assert.deepEqual(new Set(outcomes), new Set(['applied: Read: Wait!', 'stale_target: Unread.']));
  });

  it('records a signal that is malformed or stale as refused, and changes nothing', async () => {
    const pay = spyTool();
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    const cancel = { ...approval.target, kind: 'cancel' };
    const signals = [
      ...[
        undefined,
        null,
        'cancel',
        7,
        [cancel],
        { ...cancel, kind: 'explode' },
        { kind: 'cancel' },
        { ref: 'cmd_0' },
      ].map((payload) => [payload, 'malformed']),
      [{ ...cancel, reason: 'x'.repeat(70_000) }, 'malformed'],
      [JSON.parse(`${'['.repeat(500)}${']'.repeat(500)}`), 'malformed'],
      [{ ...cancel, runId: 'old', id: 'kept' }, 'run_superseded'],
      [{ ...cancel, attempt: 2 }, 'attempt_superseded'],
      [{ ...cancel, turn: 7 }, 'turn_superseded'],
    ];
    for (const [payload] of signals) await lw.signal(id, payload);
    await lw.temporal.workflowService.signalWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: id },
      signalName: 'intervene',
      input: { payloads: [{ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{not json') }] },
    });

    const records = await until(async () =>
      ((all) => all.length > signals.length && all)(await lw.log(id, 'intervention')),
    );
    assert.deepEqual(records.map(brief), [...signals.map(([, code]) => code), 'malformed']);
    assert.deepEqual(await lw.parked(id), [approval]);
    assert.equal((await lw.temporal.workflow.getHandle(id).query('status')).recentOutcomes.at(-1).outcome, 'rejected');
    assert.equal(
      brief(await lw.client.intervene(id, { ...cancel, turn: 1, id: 'kept' })),
      'applied',
      'a stale refusal does not use up the id',
    );
  });

  it('acts once on a command that is sent again by any way, and refuses another under its id', async () => {
    const pay = spyTool();
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    const command = { id: 'once', kind: 'inject_message', text: 'Hello.' };

    const outcomes = await Promise.all([
      lw.client.intervene(id, command),
      lw.client.intervene(id, command),
      lw.signal(id, { ...approval.target, ...command }),
    ]);
    assert.equal(brief(await lw.client.intervene(id, { ...command, text: 'Other.' })), 'id_reused');
    await lw.answer(approval, 'approve');
    await lw.ended(id);

    assert.deepEqual(
      [...outcomes.slice(0, 2), await lw.client.intervene(id, command)].map(brief),
      Array(3).fill('applied'),
    );
    assert.deepEqual(
      (await lw.log(id, 'message')).map(({ text }) => text),
      ['Go.', 'Hello.', 'Done.'],
    );
    assert.equal(brief(await lw.client.intervene(id, { kind: 'cancel' })), 'finished');
    assert.equal(brief(await lw.client.intervene('job_none', { kind: 'cancel' })), 'unknown_job');
  });

  it('lets a denial that was stored first win, though its signal was never sent', async () => {
    const pay = spyTool();
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    const payload = { kind: 'respond_to_approval', approvalId: approval.id, decision: 'deny' };
    await lw.db.begin(async (sql) =>
      insertIntervention(sql, await lockJob(sql, id), {
        ref: `cmd_${id}`,
        id: 'first',
        payload,
        issuedBy: 'admin',
        via: 'http',
      }),
    );

    assert.notEqual(brief(await lw.answer(approval, 'approve')), 'applied');
    await lw.ended(id);

    assert.deepEqual([brief(await lw.client.getIntervention(id, 'first')), pay.runs.length], ['applied', 0]);
  });

  it('refuses a message that a job on its last allowed turn could never read', async () => {
    const reply = gate();
    const lw = await desk(() => reply.opened.then(() => 'Done.'), { budget: { maxTurns: 1 }, onBudgetSpent: 'stop' });
    const id = await lw.start();
    await until(() => lw.requests.length);

    assert.equal(brief(await lw.client.intervene(id, { kind: 'inject_message', text: 'Wait!' })), 'budget_spent');
    reply.open();

    assert.equal((await lw.ended(id)).output, 'Done.');
  });

  it('holds an approved call while paused, and lets deadlines run', async () => {
    const [pay, soon] = [spyTool(), spyTool({ approval: { ttl: '1500ms' } })];
    const lw = await desk([{ calls: [{ tool: 'pay' }, { tool: 'soon' }] }, 'Done.'], {
      tools: { pay: pay.tool, soon: soon.tool },
    });
    const id = await lw.start();
    await until(async () => (await lw.client.listApprovals({ job: id })).items.length === 2);

    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
    await lw.answer((await lw.parked(id))[0], 'approve');
    await until(async () => (await lw.client.listApprovals({ job: id, status: 'expired' })).items.length);
    assert.deepEqual([(await lw.client.getJob(id)).status, pay.runs.length, lw.requests.length], ['paused', 0, 1]);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: false });

    assert.deepEqual([(await lw.ended(id)).status, pay.runs.length], ['completed', 1]);
  });

  it('applies each signal that the manual offers for pasting', async () => {
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    const samples = [...readFileSync('docs/guides/steering.md', 'utf8').matchAll(/```json\n([^`]+)```/g)];

    for (const [, sample] of samples)
      await lw.signal(
        id,
        JSON.parse(sample.replace('<run id>', approval.target.runId).replace('<approval id>', approval.id)),
      );
    await lw.ended(id);

    const applied = (await lw.log(id, 'intervention')).filter(({ outcome }) => outcome === 'applied');
    assert.equal(applied.length, samples.length);
    assert.deepEqual(new Set(applied.map(({ kind }) => kind)), new Set((await lw.client.getJob(id)).capabilities));
  });

  it('takes no command for a watch-only agent, from the client or by signal, and denies its approvals at once', async () => {
    const reply = gate();
    const pay = spyTool();
    const lw = await desk(({ turn }) => (turn === 1 ? reply.opened.then(() => call('pay')) : 'Done.'), {
      tools: { pay: pay.tool },
      capabilities: [],
    });
    const id = await lw.start();
    await until(() => lw.requests.length);

    const refused = await lw.client.intervene(id, { kind: 'cancel' });
    assert.deepEqual([refused.outcome, refused.primitive], ['capability_not_supported', 'cancel']);
    assert.ok(!(await lw.history(id)).events.some((event) => event.workflowExecutionSignaledEventAttributes));
    await lw.signal(id, { ...(await lw.client.getJob(id)).target, kind: 'cancel' });
    await until(async () => (await lw.log(id, 'intervention')).length === 2);
    reply.open();

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual(
      (await lw.log(id, 'intervention')).map(({ via, outcome }) => [via, outcome]),
      [
        ['client', 'capability_not_supported'],
        ['temporal', 'capability_not_supported'],
      ],
    );
    assert.deepEqual([pay.runs.length, (await lw.log(id, 'tool_result'))[0].status], [0, 'denied']);
  });
});

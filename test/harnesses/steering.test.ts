import assert from 'node:assert/strict';
import { spyTool } from '../support/longwatch.js';
import { gate, until } from '../support/until.js';
import { harnessDesk, untilStopped } from './support.js';

describe("steering a harness's job", () => {
  it('refuses what the harness or its agent does not take, before anything is sent to Temporal', async () => {
    const lw = await harnessDesk(
      { capabilities: ['cancel', 'pause_resume'], run: untilStopped },
      { capabilities: ['cancel', 'inject_message'] },
    );
    const id = await lw.start();
    await until(() => lw.hosts[0]);
    assert.deepEqual((await lw.client.getJob(id)).capabilities, ['cancel']);
    for (const command of [
      { kind: 'pause_resume', paused: true },
      { kind: 'inject_message', text: 'Hi.' },
    ] as const)
      assert.equal((await lw.client.intervene(id, command)).outcome, 'capability_not_supported');
    assert.ok(!(await lw.history(id)).events.some((event) => event.workflowExecutionSignaledEventAttributes));

    const reasons = [];
    lw.hosts[0].on('cancel', ({ reason }) => reasons.push(reason));
    await lw.client.intervene(id, { kind: 'cancel', reason: 'Enough.' });
    assert.deepEqual([(await lw.ended(id)).status, reasons], ['cancelled', ['Enough.']]);
  });

  it('denies a call that needs approval when the harness takes nothing', async () => {
    const refund = spyTool();
    const run = async (host) => (await host.call('refund')).status;
    const lw = await harnessDesk({ capabilities: [], run }, { tools: { refund: refund.tool } });
    const job = await lw.ended(await lw.start());
    assert.deepEqual([job.capabilities, job.output, refund.runs], [[], 'denied', []]);
  });

  it('takes the capabilities that the harness learns once it has started', async () => {
    const run = async (host) => (await host.advertise(['cancel', 'pause_resume', 'update_budget']), untilStopped(host));
    const lw = await harnessDesk({ capabilities: [], run }, { capabilities: ['cancel', 'pause_resume'] });
    const id = await lw.start();
    const query = () => lw.temporal.workflow.getHandle(id).query<{ capabilities }>('status');
    await until(async () => lw.hosts[0] && (await query()).capabilities.length > 0);
    assert.deepEqual((await lw.client.getJob(id)).capabilities, ['cancel', 'pause_resume']);
    assert.equal((await lw.client.intervene(id, { kind: 'cancel' })).outcome, 'applied');
  });

  it('gives a message to a handler, and again to a later run unless it was saved', async () => {
    const heard = [];
    const run = async (host) => {
      const texts = [];
      heard.push(texts);
      host.on('inject_message', ({ text }) => texts.push(text));
      if (!host.state) await host.save({ first: await until(() => texts[0]) });
      await until(() => texts.includes('two'));
      await host.call('refund');
    };
    const lw = await harnessDesk({ run, hold: '1ms' }, { tools: { refund: spyTool().tool } });
    const id = await lw.start();
    await until(() => lw.hosts[0]);
    await lw.client.intervene(id, { kind: 'inject_message', text: 'one' });
    await until(() => lw.hosts[0].state);
    await lw.client.intervene(id, { kind: 'inject_message', text: 'two' });
    await lw.stopped(id);
    await lw.answer((await lw.parked(id))[0], 'approve');
    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual(heard, [['one', 'two'], ['two']]);
  });

  it('makes a message the next prompt when there is no handler, and stops the run for an interrupt', async () => {
    const sent = gate();
    const run = async (host) => {
      await (host.prompt === 'Go.' ? sent.opened : host.prompt === 'More.' && untilStopped(host));
      return `Answered ${host.prompt}`;
    };
    const lw = await harnessDesk({ run });
    const id = await lw.start();
    await until(() => lw.hosts[0]);
    await lw.client.intervene(id, { kind: 'inject_message', text: 'More.' });
    sent.open();
    await until(() => lw.hosts[1]);
    await lw.client.intervene(id, { kind: 'inject_message', text: 'Stop.', priority: 'interrupt' });
    assert.equal((await lw.ended(id)).output, 'Answered Stop.');
    const texts = (await lw.log(id, 'message')).map(({ text }) => text);
    assert.deepEqual(texts, ['Go.', 'Answered Go.', 'More.', 'Stop.', 'Answered Stop.']);
  });

  it('stops the harness for a pause, and runs it again with what it saved as it stopped', async () => {
    const run = async (host) => host.state ?? (await untilStopped(host), await host.save({ at: 3 }), 'ignored');
    const lw = await harnessDesk({ run });
    const id = await lw.start();
    await until(() => lw.hosts[0]);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
    await lw.stopped(id);
    assert.deepEqual([(await lw.client.getJob(id)).status, lw.hosts.length], ['paused', 1]);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: false });
    assert.deepEqual((await lw.ended(id)).output, { at: 3 });
  });

  it('keeps a harness that handles pauses alive for the hold', async () => {
    const seen = [];
    const run = (host) => (host.on('pause_resume', ({ paused }) => seen.push(paused)), until(() => seen.length === 2));
    const lw = await harnessDesk({ run, hold: '1m' });
    const id = await lw.start();
    await until(() => lw.hosts[0]);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
    await until(() => seen.length);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: false });
    await lw.ended(id);
    assert.deepEqual([seen, lw.hosts.length], [[true, false], 1]);
  });

  it('makes no call once the budget is spent, and goes on when it is raised', async () => {
    const pay = spyTool({ approval: false });
    const run = async (host) => {
      if (!host.isResumed) await host.report({ tokens: 150, costUsd: 0.25 });
      return (await host.call('pay')).status;
    };
    const lw = await harnessDesk({ run }, { tools: { pay: pay.tool }, budget: { maxTokens: 100 } });
    const id = await lw.start();
    assert.deepEqual([(await lw.parked(id))[0].kind, pay.runs.length], ['budget', 0]);
    await lw.client.intervene(id, { kind: 'update_budget', maxTokens: 200 });
    const { output, usage } = await lw.ended(id);
    assert.deepEqual([output, usage.tokens, usage.costUsd, pay.runs.length], ['ok', 150, 0.25, 1]);
  });

  it('keeps an answer that came with the report which spent the budget', async () => {
    const run = async (host) => (await host.report({ tokens: 150 }), 'Done.');
    const lw = await harnessDesk({ run }, { budget: { maxTokens: 100 } });
    assert.equal((await lw.ended(await lw.start())).output, 'Done.');
  });

  const endless = async (host) => {
    for (;;) await host.report({ tokens: 10 });
  };
  for (const [limit, agent, run, code] of [
    ['maxTurns', { budget: { maxTurns: 3 } }, endless, 'budget_spent'],
    ['maxWorkTime', { budget: { maxWorkTime: '100ms' } }, () => new Promise(() => {}), 'budget_spent'],
    ['daily', { dailyBudget: { maxTokens: 25 } }, endless, 'daily_budget_spent'],
  ] as const)
    it(`fails a harness that would never end at its ${limit} limit`, async () => {
      const lw = await harnessDesk({ capabilities: [], run }, agent);
      const { error, usage } = await lw.ended(await lw.start());
      assert.deepEqual([error.code, error.message.includes(limit)], [code, true]);
      assert.ok(usage.turns <= 4);
    });
});

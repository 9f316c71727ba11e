import assert from 'node:assert/strict';
import fc from 'fast-check';
import { z } from 'zod';
import { prepareConfig } from '../../core/features.js';
import { findStopReason } from '../../core/harnesses/stops.js';
import { scriptedModel } from '../../testing/index.js';
import { spyTool } from '../support/longwatch.js';
import { anyText, check } from '../support/properties.js';
import { gate, until } from '../support/until.js';
import { harnessDesk, untilStopped } from './support.js';

describe("a harness's job", () => {
  it('streams to watchers, and logs what it says in order', async () => {
    const watched = gate();
    const run = async (host) => {
      const timer = setInterval(() => host.stream('Thinking'), 20);
      await watched.opened;
      clearInterval(timer);
      void host.say('One.', { reasoning: 'Why.' });
      void host.progress('Read a file.');
      void host.say('Two.');
    };
    const lw = await harnessDesk({ run });
    const id = await lw.start();
    const deltas = [];
    for await (const _entry of lw.client.followLog(id, { onDelta: ({ text }) => (deltas.push(text), watched.open()) }));
    assert.match(deltas[0], /^Thinking/);
    assert.equal((await lw.ended(id)).output, 'Two.');
    const lines = (await lw.log(id)).map((entry) => entry.reasoning ?? entry.text ?? entry.message ?? entry.type);
    assert.deepEqual(lines, ['Go.', 'Why.', 'Read a file.', 'Two.', 'end']);
  });

  it('runs on a schedule, with its prompt, instructions, typed output and conclusion', async () => {
    const lw = await harnessDesk(
      { run: ({ prompt }) => ({ seen: prompt }) },
      {
        schedule: { every: '1h' },
        instructions: 'Be brief.',
        prompt: () => 'Check.',
        output: z.object({ seen: z.string() }),
        conclude: ({ output }) => ({ output: [output] }),
      },
    );
    await lw.client.triggerAgent('desk');
    const pass = await until(async () =>
      (await lw.client.listJobs({ agent: 'desk' })).items.find((job) => job.isPass && job.output),
    );
    assert.deepEqual(pass.output, [{ seen: 'Check.' }]);
    assert.match(lw.hosts[0].instructions, /^Be brief\.\n\nYour final reply must be one JSON value/);
  });

  it('fails with the cause, and a retry resumes it without repeating a write', async () => {
    const pay = spyTool({ approval: false });
    const run = async (host) => {
      await host.call('pay', {}, { key: 'pay' });
      if (!host.isResumed) throw new Error('out of cheese');
      return 'Paid.';
    };
    const lw = await harnessDesk({ run }, { tools: { pay: pay.tool } });
    const id = await lw.start();
    const { error } = await lw.ended(id);
    assert.deepEqual([error.code, error.message.includes('out of cheese')], ['harness_failed', true]);
    await lw.client.retryJob(id);
    assert.deepEqual([(await lw.ended(id)).output, pay.runs.length], ['Paid.', 1]);
  });

  it('gives a follow-up what was saved, and refuses a fork or a job that it did not run', async () => {
    const run = async (host) => (await host.save([...(host.state ?? []), host.prompt]), host.state);
    const other = { instructions: 'Help.', model: scriptedModel([{ text: 'Hello.' }]) };
    const lw = await harnessDesk({ run }, {}, { agents: { other } });
    const first = await lw.ended(await lw.start('One.'));
    const next = (from) => lw.client.startJob({ agent: 'desk', prompt: 'Two.', from });
    assert.deepEqual((await lw.ended((await next({ job: first.id })).id)).output, ['One.', 'Two.']);
    await assert.rejects(next({ job: first.id, turn: 1 }), /cannot go back to an earlier turn/);
    const foreign = await lw.ended((await lw.client.startJob({ agent: 'other', prompt: 'Hi.' })).id);
    await assert.rejects(next({ job: foreign.id }), /cannot read a job that it did not run/);

    await lw.worker.stop();
    await lw.work({ agents: { other: { harness: { capabilities: [], run } } } });
    const afterDeploy = lw.client.startJob({ agent: 'other', prompt: 'Again.', from: { job: foreign.id } });
    await assert.rejects(afterDeploy, /cannot read a job that it did not run/);
  });

  it('stores any text as it is, and refuses bad input to the host without losing the state', async () => {
    const text = fc.sample(anyText, { seed: 1, numRuns: 30 }).join('');
    const run = async (host) => {
      await host.save({ text });
      await host.say(text);
      await host.call(text, { text });
      const bad = [
        () => host.save({ at: new Date() }),
        () => host.save('x'.repeat(9 * 1024 * 1024)),
        () => host.say(7),
        () => host.report({ tokens: -1 }),
        () => host.report({ input: 1 }),
        () => host.call('a', {}, { key: '\0' }),
        () => host.call('a', {}, { run() {} }),
        () => host.advertise(['fly']),
        async () => host.on('nothing', () => {}),
      ];
      return { codes: await Promise.all(bad.map((each) => each().catch(({ code }) => code))), state: host.state };
    };
    const lw = await harnessDesk({ run });
    const { id, output } = await lw.ended(await lw.start());
    const codes = ['invalid_request', 'too_large', ...Array.from({ length: 7 }, () => 'invalid_request')];
    assert.deepEqual(output, { codes, state: { text } });
    assert.equal((await lw.log(id, 'message'))[1].text, text);
  });

  it('goes on in a new workflow when Temporal loses its own, and the old run can write nothing', async () => {
    const pay = spyTool({ approval: false });
    const run = (host) => (host.isResumed ? 'Recovered.' : untilStopped(host));
    const lw = await harnessDesk({ run }, { tools: { pay: pay.tool } });
    const id = await lw.start();
    await until(() => lw.hosts[0]);
    const { namespace } = lw.temporal.options;
    await lw.temporal.workflowService.deleteWorkflowExecution({ namespace, workflowExecution: { workflowId: id } });
    const job = await lw.ended(id);
    if (job.status === 'failed') await lw.client.retryJob(id);
    assert.equal((await lw.ended(id)).output, 'Recovered.');
    await assert.rejects(lw.hosts[0].call('pay'), { name: 'AbortError' });
    await assert.rejects(lw.hosts[0].save('late'), { name: 'AbortError' });
    assert.equal(pay.runs.length, 0);
  });
});

describe("a harness's config", () => {
  const harness = { capabilities: [], run() {} };
  const prepare = (agent) => prepareConfig({ agents: { desk: agent } }, { LONGWATCH_MODEL: 'openai/any' });

  it('needs no model or instructions, and takes none from the environment', () => {
    assert.equal(prepare({ harness }).agents.get('desk').info.model, null);
  });

  for (const [agent, message] of [
    [{ harness, model: 'openai/any' }, /agents\.desk\.model: does not apply to an agent with a harness/],
    [{ harness: { run() {} } }, /agents\.desk\.harness\.capabilities: .*must be a list/],
    [{ harness: { capabilities: [] } }, /agents\.desk\.harness\.run: .*must be a function/],
    [{ harness: { ...harness, ownTools: { shell: { description: '' } } } }, /must start with harness_/],
    [
      { harness: { ...harness, ownTools: { harness_x: { description: '' } } }, tools: { harness_x: spyTool().tool } },
      /Rename yours/,
    ],
  ] as const)
    it(`is refused with ${message}`, () => assert.throws(() => prepare(agent), { code: 'config_invalid', message }));
});

describe('stopping a harness', () => {
  const ms = fc.option(fc.nat(5000), { nil: undefined });
  const facts = fc.record({
    isEnding: fc.boolean(),
    pausedMs: ms,
    parkedMs: ms,
    overBudgetMs: ms,
    holdMs: fc.integer({ min: 1, max: 5000 }),
    takesPauses: fc.boolean(),
    isInterrupted: fc.boolean(),
    isWriting: fc.boolean(),
    isDraining: fc.boolean(),
  });

  it('never cuts a write off, and otherwise never outlasts the hold', () =>
    check(
      fc.property(facts, (now) => {
        const isDue = now.isEnding || now.parkedMs >= now.holdMs || now.pausedMs >= now.holdMs;
        if (now.isWriting) assert.equal(findStopReason(now), undefined);
        else if (isDue) assert.ok(findStopReason(now));
      }),
    ));
});

import assert from 'node:assert/strict';
import { RequestError } from '@agentclientprotocol/sdk/unstable';
import { until } from '../../support/until.js';
import { acpDesk, allowing } from './support.js';

const costing = (amount: number) => ({
  sessionUpdate: 'usage_update',
  used: 7,
  size: 99,
  cost: { amount, currency: 'USD' },
});

describe("an ACP agent's turns", () => {
  it('are logged, with what it did without asking, and its fetch marks the job', async () => {
    const lw = await acpDesk(
      async ({ say, update, announce, report }) => {
        await update({ sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: 'Hm.' } });
        await say('I will ');
        await say('look.');
        await announce('1', { kind: 'fetch', title: 'the news' });
        await report('1', { status: 'completed' });
        await say('Nothing new.');
      },
      { agent: { instructions: 'Be brief.' } },
    );
    const job = await lw.ended(await lw.start());

    assert.equal(job.output, 'Nothing new.');
    assert.deepEqual(lw.seen.prompts, ['<instructions>\nBe brief.\n</instructions>\n\nGo.']);
    assert.deepEqual(await lw.texts(job.id, 'message'), ['I will look.', 'Nothing new.']);
    assert.equal((await lw.log(job.id, 'message')).find(({ role }) => role === 'assistant').reasoning, 'Hm.');
    assert.ok((await lw.texts(job.id, 'progress')).includes('The agent did this without asking (fetch): the news'));
    assert.match(JSON.stringify(job.untrusted), /harness_fetch/);
    assert.equal(job.usage.turns, 2);
    await until(() => lw.seen.processes === 0);
  });

  it("charge a session's running cost once, through a park and in a follow-up", async () => {
    const lw = await acpDesk(
      async ({ update, shell, say, number }) => {
        await update(costing(number * 0.25));
        if (number < 3) await shell('make');
        await say('Done.');
        return number < 3 ? { usage: { totalTokens: 100, inputTokens: 90, outputTokens: 10 } } : {};
      },
      {
        hold: '1ms',
        capabilities: { sessionCapabilities: { resume: {}, systemPrompt: {} } },
        agent: { instructions: 'Be brief.' },
      },
    );
    const job = await lw.start();
    const [approval] = await lw.parked(job);
    await lw.stopped(job);
    await lw.answer(approval, 'approve');
    const { usage } = await lw.ended(job);
    assert.deepEqual([usage.costUsd, usage.tokens], [0.5, 200]);

    const next = await lw.ended((await lw.client.startJob({ agent: 'desk', from: { job }, prompt: 'More.' })).id);
    assert.deepEqual([next.usage.costUsd, next.usage.tokens, lw.seen.prompts[2]], [0.25, 7, 'More.']);
    const { method, sessionId, systemPrompt } = lw.seen.opened[2];
    assert.deepEqual([method, sessionId], ['session/resume', lw.seen.opened[0].sessionId]);
    assert.deepEqual(systemPrompt, { mode: 'append', content: [{ type: 'text', text: 'Be brief.' }] });
  });

  it('are stopped by the budget within one prompt', async () => {
    const lw = await acpDesk(
      async ({ shell }) => {
        for (let count = 0; count < 50; count++) if ((await shell(`echo ${count}`)) !== 'once') return;
      },
      { agent: { budget: { maxTurns: 3 } }, config: allowing('harness_execute') },
    );
    const job = await lw.start();

    await until(async () => ['waiting', 'failed'].includes((await lw.client.getJob(job)).status));
    assert.deepEqual(lw.seen.ran, ['echo 0', 'echo 1', 'echo 2']);
  });

  it('take a message after the turn, and an interrupt at once, in one process', async () => {
    let finish;
    const lw = await acpDesk(
      async ({ say, number, cancelled }) => {
        await say(`Turn ${number}.`);
        if (number === 1) await new Promise((resolve) => (finish = resolve));
        if (number === 2) return cancelled;
      },
      { capabilities: {} },
    );
    const job = await lw.start();
    await until(() => finish);
    await lw.client.intervene(job, { kind: 'inject_message', text: 'Also this.' });
    await until(async () => (await lw.db`select 1 from longwatch.jobs where id = ${job} and delivered = 1`).length);
    finish();
    await until(() => lw.seen.prompts.length === 2);
    assert.equal(lw.seen.cancels, 0);
    const paused = await lw.client.intervene(job, { kind: 'pause_resume', paused: true });
    assert.equal(paused.outcome, 'capability_not_supported');
    await lw.client.intervene(job, { kind: 'inject_message', text: 'Stop that.', priority: 'interrupt' });

    assert.equal((await lw.ended(job)).output, 'Turn 3.');
    assert.deepEqual([lw.seen.prompts, lw.seen.cancels], [['Go.', 'Also this.', 'Stop that.'], 1]);
  });

  it('can be paused without losing a message, and cancelled', async () => {
    const lw = await acpDesk(({ cancelled }) => cancelled);
    const job = await lw.start();
    await until(() => lw.seen.prompts.length === 1);
    await lw.client.intervene(job, { kind: 'inject_message', text: 'Also this.' });
    await until(async () => (await lw.db`select 1 from longwatch.jobs where id = ${job} and delivered = 1`).length);
    assert.equal((await lw.client.intervene(job, { kind: 'pause_resume', paused: true })).outcome, 'applied');
    await lw.stopped(job);
    await lw.client.intervene(job, { kind: 'pause_resume', paused: false });
    await until(() => lw.seen.prompts.length === 2);
    await lw.client.intervene(job, { kind: 'cancel' });

    assert.equal((await lw.ended(job)).status, 'cancelled');
    assert.equal(lw.seen.prompts[1].match(/Also this\./g).length, 1);
    assert.equal(lw.seen.cancels, 2);
    await until(() => lw.seen.processes === 0);
  });

  it('fail the job, with the reason, when they end without an answer', async () => {
    const endings = {
      'refused to go on': () => ({ stopReason: 'refusal' }),
      'limit of tokens': () => ({ stopReason: 'max_tokens' }),
      'exited with code 3': ({ crash }) => crash(),
      'not logged in.*API key in env': () => Promise.reject(RequestError.authRequired()),
      'bad key .hidden.': () => Promise.reject(RequestError.internalError(undefined, 'bad key sk-123456')),
    };
    const lw = await acpDesk(async (turn) => (await turn.say('Well'), endings[turn.prompt](turn)), {
      env: { KEY: 'sk-123456' },
    });

    for (const [why, job] of await Promise.all(Object.keys(endings).map(async (why) => [why, await lw.start(why)]))) {
      const { error } = await lw.ended(job);
      assert.equal(error.code, 'harness_failed');
      assert.match(error.message, new RegExp(why));
    }
  });
});

import { scriptedModel } from '../../../testing/index.js';
import assert from 'node:assert/strict';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { hastyServers } from '../../support/servers.js';
import { until } from '../../support/until.js';

const isSummaryRequest = ({ instructions }) => instructions.startsWith('Summarise');
const sizeOf = ({ messages }) => messages.reduce((sum, { text }) => sum + text.length, 0);

describe('long jobs (scripted model)', () => {
  it('continues as new while paused and parked, with its messages, spend, approval and ids carried over', async () => {
    const pay = spyTool();
    const usage = { input: 90, output: 10 };
    const lw = await desk(
      [
        { ...call('pay'), usage },
        { text: 'Done.', usage },
      ],
      { tools: { pay: pay.tool } },
      {},
      hastyServers,
    );
    const id = await lw.start();
    const [before] = await lw.parked(id);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
    await lw.client.intervene(id, { kind: 'update_budget', maxTurns: 7 });

    const sent = [];
    const say = (n) => lw.client.intervene(id, { id: `m${n}`, kind: 'inject_message', text: `Message ${n}` });
    await until(async () => {
      assert.equal((await say(sent.length)).outcome, 'applied');
      sent.push(`Message ${sent.length}`);
      return (await lw.client.getJob(id)).target.runId !== before.target.runId;
    });

    const job = await lw.client.getJob(id);
    assert.deepEqual([job.status, job.usage.tokens, job.budget.maxTurns, job.target.attempt], ['paused', 100, 7, 1]);
    assert.deepEqual(await lw.parked(id), [{ ...before, target: job.target }]);
    assert.equal((await say(0)).outcome, 'applied');
    await lw.signal(id, { ...job.target, id: 'm1', kind: 'inject_message', text: 'Message 1' });
    assert.equal((await lw.answer(before, 'approve', before.target)).code, 'run_superseded');
    assert.equal((await lw.answer(before, 'approve')).outcome, 'applied');
    assert.equal(pay.runs.length, 0);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: false });

    assert.deepEqual([(await lw.ended(id)).usage.tokens, pay.runs.length], [200, 1]);
    assert.deepEqual(
      lw.requests
        .at(-1)
        .messages.slice(3)
        .map(({ text }) => text),
      sent,
    );
  });

  it("keeps a budget approval's deadline running when it continues as new while paused", async () => {
    const agent = { tools: { look: spyTool({ effect: 'read' }).tool }, budget: { maxTurns: 1 } };
    const lw = await desk([call('look'), 'Done.'], agent, {}, hastyServers);
    const id = await lw.start();
    const [before] = await lw.parked(id);

    await until(async () => {
      await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
      return (await lw.client.getJob(id)).target.runId !== before.target.runId;
    });

    const timer = await until(async () =>
      (await lw.history(id)).events.find((event) => event.timerStartedEventAttributes),
    );
    assert.match(String(timer.userMetadata.summary.data), new RegExp(before.id));
    assert.deepEqual(
      [(await lw.client.getJob(id)).status, (await lw.parked(id))[0].expiresAt],
      ['paused', before.expiresAt],
    );
  });

  it('summarises older turns in steps, so that requests fit, keep a stable prefix and keep what was asked', async () => {
    let turns = 0;
    const page = spyTool({ effect: 'read', run: ({ n }) => `page ${n} `.padEnd(1500, 'x') });
    const script = (request) =>
      isSummaryRequest(request) ? `Read up to ${turns}.` : ++turns > 30 ? 'Done.' : call('page', { n: turns });
    const lw = await desk(
      script,
      { tools: { page: page.tool }, modelSettings: { contextTokens: 8000 } },
      {},
      hastyServers,
    );

    const started = await lw.client.startJob({ agent: 'desk', prompt: 'Read every page.' });
    const job = await lw.ended(started.id);

    assert.deepEqual([job.output, job.usage.turns, page.runs.length], ['Done.', 31, 30]);
    assert.notEqual(job.target.runId, started.target.runId);
    const summaries = lw.requests.filter(isSummaryRequest);
    assert.ok(summaries.length >= 2 && summaries.length <= 4, `${summaries.length} summaries`);
    assert.match(summaries[1].messages[0].text, /Read up to/, 'a summary builds on the one before');
    lw.requests.forEach((request, n) => {
      assert.ok(sizeOf(request) < 8000 * 3 && request.messages[0].text.includes('Read every page.'));
      const previous = lw.requests[n - 1];
      if (previous && !isSummaryRequest(previous) && !isSummaryRequest(request)) {
        assert.deepEqual(request.messages.slice(0, previous.messages.length), previous.messages);
      }
    });

    await lw.ended((await lw.client.startJob({ agent: 'desk', from: { job: job.id, turn: 2 } })).id);
    assert.deepEqual(
      lw.requests.at(-1).messages,
      lw.requests[2].messages,
      'a fork from before a summary sees the turns themselves',
    );
  });

  it("leaves a job's context alone when a fork of it is summarised", async () => {
    const page = spyTool({ effect: 'read', run: () => 'x'.repeat(1500) });
    const small = { model: scriptedModel(() => 'Short.'), instructions: '', modelSettings: { contextTokens: 2000 } };
    const script = [...Array(5).fill(call('page')), call('pay'), 'Done.'];
    const lw = await desk(script, { tools: { page: page.tool, pay: spyTool().tool } }, { agents: { small } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);

    const fork = await lw.ended((await lw.client.startJob({ agent: 'small', from: { job: id, turn: 5 } })).id);
    await lw.answer(approval, 'approve');

    assert.equal((await lw.log(fork.id, 'progress'))[0].code, 'summarised');
    assert.deepEqual([(await lw.ended(id)).output, lw.requests.at(-1).messages.length], ['Done.', 13]);
  });

  it('excerpts four results that fit the window singly but not together, and stores them whole', async () => {
    const fetch = spyTool({ effect: 'read', run: ({ n }) => String(n).repeat(n === 0 ? 100 : 20_000) });
    const calls = [0, 1, 2, 3, 4].map((n) => ({ tool: 'fetch', args: { n }, id: `c${n}` }));
    const lw = await desk([{ calls }, 'Done.'], {
      tools: { fetch: fetch.tool },
      modelSettings: { contextTokens: 16_000 },
    });

    const job = await lw.ended(await lw.start());

    assert.ok(sizeOf(lw.requests[1]) < 16_000 * 3);
    assert.deepEqual(
      lw.results().map(({ id, text }) => id + text[0]),
      ['c00', 'c11', 'c22', 'c33', 'c44'],
    );
    assert.equal(lw.results()[0].text.length, 100);
    for (const { text } of lw.results().slice(1))
      assert.match(text, /^\d{2000,}\n\[Excerpt: characters 0 to \d+ of 20000\. Call longwatch_read_result/);
    assert.ok(lw.requests[1].tools.includes('longwatch_read_result'));
    assert.equal((await lw.log(job.id, 'tool_result')).filter(({ text }) => text.length === 20_000).length, 4);
  });

  it('fits the next try to a smaller window when the provider says that the request was too long', async () => {
    const fetch = spyTool({ effect: 'read', run: () => 'x'.repeat(20_000) });
    const tooLong = Object.assign(new Error("This model's maximum context length is 4096 tokens."), {
      statusCode: 400,
    });
    const script = (request) =>
      sizeOf(request) > 12_000 ? Promise.reject(tooLong) : request.turn === 1 ? call('fetch') : 'Done.';
    const lw = await desk(script, { tools: { fetch: fetch.tool }, modelRetries: { firstDelay: '1ms' } });

    const job = await lw.ended(await lw.start());

    assert.deepEqual(
      [job.output, job.target.attempt, (await lw.log(job.id, 'progress'))[0].code],
      ['Done.', 2, 'model_context_full'],
    );
  });
});

import assert from 'node:assert/strict';
import { z } from 'zod';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

describe('turns and tool calls (scripted model)', () => {
  it('runs a job to its answer, and logs what happened in order', async () => {
    const lookup = spyTool({ effect: 'read', run: () => ({ found: 2 }) });
    const usage = { input: 100, output: 10 };
    const lw = await desk(
      [
        { text: 'Looking.', ...call('lookup', { q: 'x' }), usage },
        { text: 'Two.', usage },
      ],
      { tools: { lookup: lookup.tool } },
    );

    const job = await lw.ended(await lw.start('How many?'));

    assert.deepEqual([job.status, job.output, job.error], ['completed', 'Two.', null]);
    assert.deepEqual([job.usage.turns, job.usage.tokens, job.usage.estimated], [2, 220, false]);
    assert.deepEqual(lookup.runs[0].ctx.user, { id: 'admin', role: 'admin', timeZone: 'UTC' });
    assert.equal(lookup.runs[0].ctx.jobId, job.id);
    assert.equal(lw.requests[0].instructions, 'Help.');
    assert.deepEqual(
      (await lw.log(job.id)).map(({ seq, type, text, args }) => [seq, type, text ?? args]),
      [
        [1, 'message', 'How many?'],
        [2, 'message', 'Looking.'],
        [3, 'tool_call', { q: 'x' }],
        [4, 'tool_result', '{"found":2}'],
        [5, 'message', 'Two.'],
        [6, 'end', undefined],
      ],
    );
  });

  it("runs a reply's calls side by side", async () => {
    const meet = spyTool({
      effect: 'read',
      run: ({ n }) => until(() => meet.runs.length === 3).then(() => `met ${n}`),
    });
    const lw = await desk([{ calls: [1, 2, 3].map((n) => ({ tool: 'meet', args: { n } })) }, 'Done.'], {
      tools: { meet: meet.tool },
    });

    await lw.ended(await lw.start());

    assert.deepEqual(
      lw.results().map(({ text }) => text),
      ['met 1', 'met 2', 'met 3'],
    );
  });

  it('runs every call and pairs every result when the model reuses one call id', async () => {
    const echo = spyTool({ effect: 'read', run: ({ n }) => `echo ${n}` });
    const reply = (...ns) => ({ calls: ns.map((n) => ({ id: 'same', tool: 'echo', args: { n } })) });
    const lw = await desk([reply(1), reply(2), reply(3), reply(4, 5), 'Done.'], { tools: { echo: echo.tool } });

    await lw.ended(await lw.start());

    const calls = lw.requests.at(-1).messages.flatMap((message) => message.calls ?? []);
    const paired = calls.map(({ id, args }) => [
      args.n,
      lw
        .results()
        .filter((result) => result.id === id)
        .map(({ text }) => text),
    ]);
    assert.deepEqual(
      paired,
      [1, 2, 3, 4, 5].map((n) => [n, [`echo ${n}`]]),
    );
    assert.equal(new Set(echo.runs.map(({ ctx }) => ctx.idempotencyKey)).size, 5);
  });

  it('runs a tool without parameters on empty arguments, and answers every other bad call without running it', async () => {
    const ping = spyTool({ effect: 'read', input: z.object({}) });
    const pay = spyTool({ approval: false, input: z.object({ amount: z.number() }) });
    const calls = [
      { tool: 'ping', args: '' },
      { tool: 'pay', args: '' },
      { tool: 'pay', args: '{"amount": ' },
      { tool: 'pay', args: '[1]' },
      { tool: 'pay', args: `{"amount":1,"x":${'['.repeat(5000)}${']'.repeat(5000)}}` },
      { tool: 'constructor', args: {} },
    ];
    const lw = await desk([{ calls }, 'Done.'], { tools: { ping: ping.tool, pay: pay.tool } });

    const job = await lw.ended(await lw.start());

    assert.equal(job.status, 'completed');
    assert.deepEqual([ping.args(), pay.args()], [[{}], []]);
    const expected = [
      /^done$/,
      /invalid arguments: amount/,
      /not valid JSON/,
      /must be a JSON object/,
      /64 levels/,
      /no tool "constructor".*ping, pay/,
    ];
    assert.equal(lw.results().length, expected.length);
    lw.results().forEach(({ text }, index) => assert.match(text, expected[index]));
    assert.equal((await lw.log(job.id, 'tool_result')).length, expected.length);
  });

  it('gives the model another turn when every call of a reply is invalid', async () => {
    const lw = await desk([call('nothing'), 'Sorry.']);

    assert.equal((await lw.ended(await lw.start())).output, 'Sorry.');
  });

  it('stores a 5 MB result whole, and shows the model an excerpt that it can read on from', async () => {
    const whole = Array.from({ length: 500_000 }, (_, n) => String(n).padStart(10, '.')).join('');
    const dump = spyTool({ effect: 'read', run: () => whole });
    const lw = await desk(
      ({ turn, messages }) => {
        if (turn !== 2) return turn === 1 ? call('dump') : 'Done.';
        const [, tool, args] = /Call (\w+) with (\{.*\}) to read on/.exec(messages.at(-1).text);
        return call(tool, args);
      },
      { tools: { dump: dump.tool } },
    );

    const job = await lw.ended(await lw.start());

    const [first, second] = lw.results().map(({ text }) => text);
    assert.match(first, /\[Excerpt: characters 0 to \d+ of 5000000\./);
    const seen = [first, second].map((text) => text.slice(0, text.lastIndexOf('\n'))).join('');
    assert.ok(seen.length > 40_000 && seen.length < 50_000 && whole.startsWith(seen));
    assert.deepEqual([lw.requests[0].tools, lw.requests[1].tools], [['dump'], ['dump', 'longwatch_read_result']]);
    assert.equal(dump.runs.length, 1);
    assert.ok((await lw.client.getCall(job.id, dump.runs[0].ctx.idempotencyKey)).output === whole);
  });

  it('stores and lists NUL and half surrogate pairs from every source, and the worker lives', async () => {
    const odd = 'a\0b\ud83d';
    const echo = spyTool({ run: (args) => args });
    const fail = spyTool({ effect: 'read', run: () => Promise.reject(new Error(odd)) });
    const calls = [{ tool: 'echo', args: { [odd]: odd }, id: odd }, { tool: 'fail' }, { tool: odd }];
    const lw = await desk([{ text: odd, calls }, odd], { tools: { echo: echo.tool, fail: fail.tool } });

    const id = await lw.start(odd);
    const [approval] = await lw.parked(id);
    assert.deepEqual(approval.args, { [odd]: odd });
    assert.equal((await lw.client.intervene(id, { kind: 'inject_message', text: odd })).outcome, 'applied');
    await lw.signal(id, { ...approval.target, kind: 'inject_message', text: odd, issuedBy: odd });
    await lw.answer(approval, 'approve', { note: odd });
    const job = await lw.ended(id);

    assert.equal(job.output, odd);
    assert.deepEqual(echo.args(), [{ [odd]: odd }]);
    assert.deepEqual(
      (await lw.log(id, 'message')).map(({ text }) => text),
      Array(5).fill(odd),
    );
    assert.ok((await lw.log(id, 'tool_result')).some(({ text }) => text === `Error: ${odd}`));
    assert.equal((await lw.client.getApproval(approval.id)).note, odd);
    assert.equal((await lw.client.listJobs({ limit: 1 })).items[0].output, odd);
    assert.equal(lw.requests.at(-1).messages[0].text, 'a\0b\ufffd', 'providers refuse half a pair');
  });

  it('survives a model and a prompt function that throw half a surrogate pair', async () => {
    const oddly = () => Promise.reject(new Error('\ud83d\0'));
    const lw = await desk(oddly, { modelRetries: { max: 0 }, prompt: oddly });

    const failures = [
      await lw.ended(await lw.start()),
      await lw.ended((await lw.client.startJob({ agent: 'desk' })).id),
    ];

    assert.deepEqual(
      failures.map(({ error }) => error.code),
      ['model_error', 'prompt_failed'],
    );
    assert.ok(failures.every(({ error }) => error.message.includes('\ud83d\0')));
  });

  it('retries a failed model call on a visible timer, and raises the attempt only when the next try starts', async () => {
    const second = gate();
    const lw = await desk(
      () => (lw.requests.length === 1 ? Promise.reject(new Error('down')) : second.opened.then(() => 'Up.')),
      {
        modelRetries: { firstDelay: '3s' },
      },
    );

    const id = await lw.start();
    await until(() => lw.requests.length === 2);
    assert.equal((await lw.client.getJob(id)).target.attempt, 2);
    second.open();

    assert.equal((await lw.ended(id)).output, 'Up.');
    const timers = (await lw.history(id)).events.filter((event) => event.timerStartedEventAttributes);
    assert.deepEqual(
      timers.map((event) => String(event.userMetadata.summary.data)),
      ['"Wait to try the model again (model_error)"'],
    );
    assert.match((await lw.log(id, 'progress'))[0].message, /down.*Trying again in 3 s \(1 of 5\)/);
  });

  it('keeps content out of history, and a job of 200 turns under 600 KiB of it', async function () {
    this.timeout(120_000);
    const read = spyTool({ effect: 'read', run: () => 'SECRET'.padEnd(2048, 'x') });
    const pay = spyTool({ run: () => Promise.reject(new Error('SECRET')) });
    const script = ({ turn }) =>
      turn > 200 ? 'SECRET' : { text: 'SECRET', ...call(turn === 1 ? 'pay' : 'read', { q: 'SECRET' }) };
    const lw = await desk(script, {
      instructions: 'SECRET',
      tools: { read: read.tool, pay: pay.tool },
      budget: { maxTurns: 300 },
    });

    const id = await lw.start('SECRET');
    const [approval] = await lw.parked(id);
    await lw.answer(approval, 'approve', { args: { SECRET: 1 } });
    await lw.answer(approval, 'approve', { note: 'SECRET' });
    const job = await lw.client.waitForJob(id);
    await lw.temporal.workflow.getHandle(id).result();

    assert.deepEqual([job.status, job.usage.turns, job.target.runId], ['completed', 201, approval.target.runId]);
    const { historySize } = await lw.temporal.workflow.getHandle(id).describe();
    assert.ok(historySize > 0 && historySize < 600 * 1024, `${historySize} bytes`);
    assert.ok(strings(await lw.history(id)).includes(approval.id), 'the search reads payloads');
    assert.ok(!strings(await lw.history(id)).includes('SECRET'));
  });
});

function strings(value): string {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return typeof value === 'object' && value ? Object.values(value).map(strings).join(' ') : String(value);
}

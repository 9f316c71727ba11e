import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { z } from 'zod';
import { previewTool, reconcileTool, runTool } from '../../../activities/kernel/calls/run-tool.js';
import { prepareTool } from '../../../core/kernel/agents/config-tools.js';
import { call, desk } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

const described = { description: 'A tool under test', input: z.object({}) };
const context = { user: { id: 'ann', role: 'member', timeZone: 'UTC' }, jobId: 'job', idempotencyKey: 'call' };
const invocationOf = (more) => ({ tool: prepareTool('tool', { ...described, ...more }, 'tool'), args: {}, context });
const run = (more, stop = new AbortController().signal, onLate?) => runTool(invocationOf(more), stop, onLate);

async function* yielding(...values) {
  yield* values;
}

describe('tools that are generators', () => {
  it('runs an approved one to its end, and gives the model its last value (scripted model)', async () => {
    const steps = [];
    const tool = {
      ...described,
      preview: () => yielding('Looking…', 'Would pay 5'),
      async *run() {
        yield { status: 'paying' };
        steps.push('paid');
        yield { status: 'paid' };
        steps.push('cleaned up');
      },
    };
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    assert.deepEqual([approval.preview.text, steps], ['Would pay 5', []]);
    await lw.answer(approval, 'approve');
    await lw.ended(id);
    assert.deepEqual([lw.results()[0].text, steps], ['{"status":"paid"}', ['paid', 'cleaned up']]);
  });

  it('takes the last value of any generator or async iterable, and the whole of a list or a stream of text', async () => {
    function* returning() {
      yield 'first';
      return 'returned';
    }
    function* promising() {
      yield Promise.resolve('awaited');
    }
    const halves = [...Buffer.from('Zoë')].map((byte) => Uint8Array.of(byte));
    const cases = [
      [returning, 'returned'],
      [promising, 'awaited'],
      [yielding, 'null'],
      [async () => yielding(1, 0), '0'],
      [() => ({ [Symbol.asyncIterator]: () => yielding('a', 'b') }), 'b'],
      [() => Readable.from([{ n: 1 }, { n: 2 }]), '{"n":2}'],
      [() => ReadableStream.from(halves), 'Zoë'],
      [() => Readable.from(['one ', 'two'], { objectMode: false, encoding: 'utf8' }), 'one two'],
      [() => ({ data: [1], hasNextPage: () => true, [Symbol.asyncIterator]: () => yielding(1, 2) }), '{"data":[1]}'],
      [() => ['a', 'b'], '["a","b"]'],
      [() => ({ next: 'page-2' }), '{"next":"page-2"}'],
    ];
    for (const [body, text] of cases) assert.deepEqual(await run({ run: () => body() }), { ok: true, text });
  });

  it('reads a byte stream to its end, and keeps only what can be stored', async () => {
    // More text than one string can hold.
    const [piece, count] = [Buffer.alloc(1024 * 1024, 'x'), 520];
    const { ok, text } = await run({ run: () => yielding(...Array.from({ length: count }, () => piece)) });
    assert.deepEqual([ok, text.length], [true, 32 * 1024 * 1024]);
    assert.match(text.slice(-100), new RegExp(`x\\n\\[Cut off: the result had ${count * piece.length} characters`));
  });

  it('gives the error of one that throws after a value', async () => {
    async function* failing() {
      yield 'nearly';
      throw new Error('declined');
    }
    assert.deepEqual(await run({ run: failing }), { ok: false, text: 'Error: declined' });
  });

  it('ends one that never does at its timeout, and does not take a value on the way for its result', async () => {
    const [late, state] = [[], { isClosed: false }];
    function* endless() {
      try {
        for (;;) yield 'working';
      } finally {
        state.isClosed = true;
      }
    }
    assert.equal(await run({ run: endless }, AbortSignal.timeout(20), (output) => late.push(output)), undefined);
    await until(() => state.isClosed);
    assert.deepEqual(late, []);
  });

  it('keeps the result of one that was in its last step when it was stopped', async () => {
    const [stop, paying, late] = [new AbortController(), gate(), []];
    async function* pay() {
      yield 'starting';
      stop.abort();
      await paying.opened;
      return 'paid';
    }
    assert.equal(await run({ run: pay }, stop.signal, (output) => late.push(output)), undefined);
    paying.open();
    assert.deepEqual(await until(() => late[0]), { ok: true, text: 'paid' });
  });

  it('asks a person about a write whose reconcile only reported progress (scripted model)', async () => {
    const reconcile = () => yielding({ status: 'searching' });
    const pay = { ...described, approval: false, timeout: '50ms', run: () => gate().opened, reconcile };
    const lw = await desk([call('pay'), 'Paid.'], { tools: { pay } });
    const id = await lw.start();
    const asked = await Promise.race([lw.parked(id), lw.ended(id)]);
    assert.equal(asked[0]?.kind, 'unknown_outcome');
  });

  it('does not take a reconcile that finds nothing for proof that the call happened', async () => {
    const { signal } = new AbortController();
    const reconcile = (...values) => reconcileTool(invocationOf({ reconcile: () => yielding(...values) }), signal);
    assert.equal(await reconcile(), undefined);
    assert.equal(await reconcile('looking', null), undefined);
    assert.equal(await reconcile('looking'), undefined);
    assert.equal(await reconcile(Buffer.from('looking')), undefined);
    async function* finding() {
      yield 'looking';
      return 'found';
    }
    assert.deepEqual(await reconcileTool(invocationOf({ reconcile: finding }), signal), { ok: true, text: 'found' });
    assert.equal((await previewTool(invocationOf({ preview: () => yielding() }), signal)).status, 'withheld');
  });
});

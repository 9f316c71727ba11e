import assert from 'node:assert/strict';
import fc from 'fast-check';
import { decodeStringStart, excerptOf } from '../../../core/kernel/jobs/excerpts.js';
import { prune } from '../../../store/data/retention.js';
import { call, desk, spyTool, uniqueName } from '../../support/longwatch.js';
import { check } from '../../support/properties.js';

describe("a prompt's excerpt", () => {
  it('is one short line that a text column can hold', () => {
    assert.equal(excerptOf('\n  Settle\r\n\tticket\0 4411. '), 'Settle ticket\ufffd 4411.');
    assert.equal(excerptOf(`${'x'.repeat(199)}😀 and more`), `${'x'.repeat(199)}…`);
  });

  it('can be read from a JSON string that is cut anywhere', () => {
    const texts = fc.string({ unit: fc.constantFrom('a', 'u', '0', '"', '\\', '\n', '\0', '\ud83d', '😀') });
    return check(
      fc.property(texts, fc.nat(40), (text, length) => {
        const json = `${JSON.stringify(text).slice(1)}}`;
        assert.ok(text.startsWith(decodeStringStart(json.slice(0, length))));
        assert.equal(decodeStringStart(json), text);
      }),
    );
  });
});

describe('what a job says of its conversation (scripted model)', () => {
  it('lists each prompt, also one that the agent wrote or an older build stored', async () => {
    const lw = await desk(['Done.'], { prompt: 'Do the usual work.' });
    const client = lw.client.as((await lw.client.createUser({ id: uniqueName() })).id);
    const run = async (prompt?: string) => client.waitForJob((await client.startJob({ agent: 'desk', prompt })).id);
    const old = await run(`Read "this"\0\n${'x'.repeat(500_000)}`);
    await run();
    await run('Settle ticket 4411.');
    await lw.db`update longwatch.jobs set prompt_excerpt = null where id = ${old.id}`;

    const { items } = await client.listJobs();

    const long = `Read "this"\ufffd ${'x'.repeat(187)}…`;
    assert.deepEqual(
      [old.promptExcerpt, ...items.map(({ promptExcerpt }) => promptExcerpt)],
      [long, 'Settle ticket 4411.', 'Do the usual work.', long],
    );
    const [stored] = await lw.db`select prompt_excerpt from longwatch.jobs where id = ${old.id}`;
    assert.equal(stored.promptExcerpt, long);
  });

  it('gives what was inherited through a fork and a follow-up, a page at a time, for as long as the job is kept', async () => {
    const script = ({ messages }) =>
      messages.length === 1 ? call('look', { at: 'a\0' }) : `Heard ${messages.length}.`;
    const lw = await desk(script, { tools: { look: spyTool({ effect: 'read' }).tool } });
    const run = async (more) => lw.ended((await lw.client.startJob({ agent: 'desk', ...more })).id);
    const first = await run({ prompt: 'One.' });
    const fork = await run({ prompt: 'Two.', from: { job: first.id, turn: 1 } });
    const last = await run({ prompt: 'Three.', from: { job: fork.id } });
    await lw.db`update longwatch.jobs set ended_at = now() - interval '9 days' where id in (${first.id}, ${fork.id})`;
    await prune(lw.db, { jobs: '7d' }, { taskQueue: lw.name });

    const newest = await lw.client.listEarlierMessages(last.id, { limit: 3 });
    const oldest = await lw.client.listEarlierMessages(last.id, { limit: 3, cursor: newest.next });

    assert.deepEqual([first.continues, fork.continues, last.continues], [null, first.id, fork.id]);
    assert.deepEqual(
      [...newest.items, ...oldest.items].map(({ job, text, turn, isForkPoint }) => [job, text, turn, isForkPoint]),
      [
        [fork.id, 'Heard 4.', 1, false],
        [fork.id, 'Two.', null, false],
        [first.id, '', 1, true],
        [first.id, 'One.', null, false],
      ],
    );
    const [{ tool, args, result }] = newest.items[2].calls;
    assert.deepEqual([tool, args, result], ['look', { at: 'a\0' }, { status: 'ok', text: 'done' }]);
    assert.deepEqual([oldest.next, await lw.client.listEarlierMessages(first.id)], [null, { items: [], next: null }]);

    await lw.worker.stop();
    const unstarted = await lw.client.startJob({ agent: 'desk', from: { job: first.id, turn: 1 } });
    const { items } = await lw.client.listEarlierMessages(unstarted.id);
    assert.deepEqual([unstarted.promptExcerpt, items.map(({ text }) => text)], [null, ['', 'One.']]);
  });
});

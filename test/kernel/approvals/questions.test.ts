import assert from 'node:assert/strict';
import { until } from '../../support/until.js';
import { obedientDesk } from '../access/helpers.js';

const WHY = { id: 'why', text: 'Why?' };
const COLOUR = { id: 'colour', text: 'Which colour?', choices: ['Red', 'Blue'] };
const ask = (...questions) => ({ tool: 'ask_user', args: { questions } });

describe('questions (scripted model)', () => {
  it('waits for answers that fit the questions that were read, through a deploy, and gives them to the model', async () => {
    const lw = await obedientDesk({ askUser: true });
    const ann = await lw.person();
    const id = await ann.start(ask(), ask(WHY, COLOUR), ask(WHY), ask(WHY), ask(COLOUR));
    const question = await ann.parked(id);
    const answers = { why: 'Because\0.', colour: 'red' };

    assert.deepEqual([question.kind, question.args.questions], ['question', [WHY, COLOUR]]);
    for (const [fields, code] of [
      [{}, 'invalid_answers'],
      [{ answers: { ...answers, colour: 'Green' } }, 'invalid_answers'],
      [{ answers, decision: 'deny' }, 'invalid_answers'],
      [{ answers: { ...answers, why: 1 } }, 'malformed'],
      [{ answers, argsHash: 'v1:0' }, 'wrong_hash'],
      [{ answers, args: { questions: [] } }, 'invalid_edit'],
      [{ answers, always: true }, 'always_not_offered'],
    ])
      assert.equal((await ann.answer(question, 'approve', fields)).code, code, JSON.stringify(fields));
    await lw.worker.stop();
    await lw.deploy();
    await ann.answer(question, 'approve', { answers, argsHash: question.argsHash });
    const again = await ann.answer(question, 'approve', { answers });
    assert.deepEqual([again.code, again.stranded], ['already_decided', undefined]);

    await ann.answer(await ann.parked(id), 'deny', { note: 'Stop asking.' });
    const { id: approvalId, target } = await ann.parked(id);
    await lw.signal(id, {
      ...target,
      kind: 'respond_to_approval',
      approvalId,
      decision: 'approve',
      answers: { colour: ['Blue'] },
    });

    const [invalid, ...results] = await ann.resultsOf(id);
    const declined = 'No answer: the person declined to answer.\nTheir note: Stop asking.';
    assert.match(invalid, /^Not run: invalid arguments: questions/);
    assert.deepEqual(results, [
      '{"answers":{"why":"Because\\u0000.","colour":"Red"}}',
      declined,
      declined,
      '{"answers":{"colour":"Blue"}}',
    ]);
    assert.deepEqual((await ann.client.getApproval(question.id)).answers, { why: 'Because\0.', colour: 'Red' });
  });

  it("keeps an answer that comes after expiry or the job's end as stranded, and never applies it", async () => {
    const lw = await obedientDesk({ askUser: { ttl: '200ms' }, tools: { hold: { agent: 'desk', approval: true } } });
    const ann = await lw.person();
    const id = await ann.start(ask(WHY), { tool: 'hold', args: { prompt: '[]' } });
    const [expired, held] = await until(async () => ((all) => all.length === 2 && all)(await ann.approvals(id)));

    const late = await ann.answer(expired, 'approve', { answers: { why: 'Late.' } });
    await ann.answer(held, 'deny');
    assert.match((await ann.resultsOf(id))[0], /^No answer: nobody answered before it expired/);
    const later = await ann.answer(expired, 'approve', { answers: { why: 'Later.' }, note: 'Sorry.' });
    await ann.answer(expired, 'approve', { answers: { why: 'Later.' }, note: 'Sorry.' });

    assert.deepEqual([late.outcome, late.code, late.stranded], ['rejected', 'expired', true]);
    assert.deepEqual([later.outcome, later.code, later.stranded], ['stale_target', 'finished', true]);
    const { status, answers, stranded } = await ann.client.getApproval(expired.id);
    assert.deepEqual([status, answers], ['expired', null]);
    assert.deepEqual(
      stranded.map(({ answers: { why }, note, by }) => [why, note, by]),
      [
        ['Late.', null, ann.id],
        ['Later.', 'Sorry.', ann.id],
      ],
    );
    assert.ok(!JSON.stringify(lw.requests.map(({ messages }) => messages)).includes('Late'));

    await lw.worker.stop();
    await lw.deploy({ askUser: true });
    const cancelled = await ann.parked(await ann.start(ask(WHY)));
    await ann.client.intervene(cancelled.jobId, { kind: 'cancel' });
    assert.equal((await ann.answer(cancelled, 'approve', { answers: { why: 'Too late.' } })).stranded, true);
  });
});

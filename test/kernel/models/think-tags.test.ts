import assert from 'node:assert/strict';
import fc from 'fast-check';
import { z } from 'zod';
import {
  restoreTaggedReasoning,
  separateTaggedReasoning,
  ThinkTagSplitter,
} from '../../../activities/kernel/models/think-tags.js';
import { textOf } from '../../../core/kernel/turns/transcript.js';
import { desk } from '../../support/longwatch.js';
import { ask, MODELS, scriptedProvider } from './wire.js';

const separate = (text) => separateTaggedReasoning([{ type: 'text', text }]);

describe('reasoning in think tags', () => {
  it('is taken from the start of a reply', () => {
    for (const [text, reasoning, answer] of [
      ['<think>Two charges.</think>{"verdict":"refund"}', 'Two charges.', '{"verdict":"refund"}'],
      ['\n<think>\nA < B\n</think>\n\nYes.', 'A < B', 'Yes.'],
      ['<think></think>Yes.', '', 'Yes.'],
      ['<think>One. </think>\n<think>Two.</think>Yes.', 'One. Two.', 'Yes.'],
      ['<thinking>Hm.</thinking>Yes.', 'Hm.', 'Yes.'],
      ['[THINK]Hm.[/THINK]Yes.', 'Hm.', 'Yes.'],
      ['Hm.\n</think>\n\nYes.', 'Hm.', 'Yes.'],
      ['Hm</think>Yes.', 'Hm', 'Yes.'],
      ['Two charges. </think>{"verdict":"refund"}', 'Two charges.', '{"verdict":"refund"}'],
      ['"Refund" is asked.\n</think>\nYes.', '"Refund" is asked.', 'Yes.'],
      ['They said "refund"</think>{"a":1}', 'They said "refund"', '{"a":1}'],
      ['It is **42**</think>42.', 'It is **42**', '42.'],
      ['It is (2+3)</think>\n\n5.', 'It is (2+3)', '5.'],
      ['So:</think>Yes.', 'So:', 'Yes.'],
      ['It is 27" wide.</think>Yes.', 'It is 27" wide.', 'Yes.'],
      ['<think>Never closed', 'Never closed', ''],
      ['<think>Hm.</think>Write <think>so</think>.', 'Hm.', 'Write <think>so</think>.'],
    ])
      assert.deepEqual([textOf(separate(text), 'reasoning'), textOf(separate(text), 'text')], [reasoning, answer]);
  });

  it('is not taken from an answer that quotes a tag', () => {
    for (const text of [
      '{"quote":"<think>x</think>"}',
      'Models write <think> first.',
      'End it with </think>.',
      '{"a":"b</think>"}',
      'It drops all up to **</think>** and keeps the rest.',
      'Look for “</think>” in it.',
      'Your log ends with:\n```\ndone\n</think>\n```\nso the template is wrong.',
      'It is {"q":"abc</think>def"} now.',
      'Tags seen: <b>,</think>,<i>.',
      'Look for "</think>" in it.',
      '<thin ice>',
      '[1]',
    ])
      assert.deepEqual(separate(text), [{ type: 'text', text }]);
  });

  it('splits alike however the text is cut into deltas, and goes back as it was written', () => {
    const words = fc.constantFrom(
      '<think>',
      '</think>',
      '<thinking>',
      '[THINK]',
      '[/THINK]',
      '<',
      '</',
      ' ',
      '\n',
      'a',
    );
    const split = (deltas) => {
      const splitter = new ThinkTagSplitter();
      return [...deltas.flatMap((delta) => splitter.push(delta)), ...splitter.end()].flatMap(({ kind, text }) =>
        text.split('').map((char) => kind + char),
      );
    };
    fc.assert(
      fc.property(fc.array(words), fc.integer({ min: 1, max: 9 }), (list, size) => {
        const text = list.join('');
        assert.deepEqual(split(text.match(new RegExp(`[^]{1,${size}}`, 'g')) ?? []), split([text]));
        assert.deepEqual(restoreTaggedReasoning(separate(text)), [{ type: 'text', text }]);
      }),
      { seed: 20261229, numRuns: 2000 },
    );
  });

  it('is shown live as reasoning, without its tags (scripted server)', async () => {
    const deltas = ['<th', 'ink>Two ', 'charges.</th', 'ink>\n', 'Refund.'].map((content) => ({ content }));
    const shown = { reasoning: '', text: '' };

    await ask(MODELS.ollama, (await scriptedProvider([{ deltas }])).env, {
      onDelta: (kind, text) => (shown[kind] += text),
    });

    assert.deepEqual(shown, { reasoning: 'Two charges.', text: 'Refund.' });
  });

  it("is no part of a job's output, typed or not (scripted model)", async () => {
    for (const [output, expected] of [
      [z.object({ verdict: z.string() }), { verdict: 'refund' }],
      [undefined, '{"verdict":"refund"}'],
    ]) {
      const lw = await desk(['<think>Two charges.</think>{"verdict":"refund"}'], { output });
      const job = await lw.ended(await lw.start());
      assert.deepEqual([job.output, (await lw.log(job.id, 'message')).at(-1).reasoning], [expected, 'Two charges.']);
    }
  });
});

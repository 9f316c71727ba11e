import assert from 'node:assert/strict';
import { checkAnswers, questionsSchema } from '../../../core/kernel/calls/questions.js';

const WHY = { id: 'why', text: 'Why?' };
const COLOUR = { id: 'colour', text: 'Which?', choices: ['Red', 'Écru'] };
const DAYS = { id: 'constructor', text: 'When?', choices: ['Mon', 'Tue', 'Wed'], multiple: true };
const GOOD = { why: 'Because.', colour: 'Red', constructor: ['Mon'] };

describe('questions', () => {
  it('takes one to four that can be told apart and answered', () => {
    const accepts = (...questions) => questionsSchema.safeParse({ questions }).success;
    const numbered = (count) => Array.from({ length: count }, (_, n) => ({ ...WHY, id: `q${n}` }));

    assert.deepEqual(
      [0, 1, 4, 5].map((count) => accepts(...numbered(count))),
      [false, true, true, false],
    );
    assert.equal(accepts(WHY, WHY), false);
    for (const wrong of [
      { text: ' ' },
      { id: '__proto__' },
      { choices: ['a'] },
      { choices: ['a', 'A'] },
      { multiple: true },
    ])
      assert.equal(accepts({ ...WHY, ...wrong }), false, JSON.stringify(wrong));
  });

  it('gives choices back in their own spelling and order, as a list only where several may be picked', () => {
    assert.deepEqual(
      checkAnswers([WHY, COLOUR, DAYS], {
        why: [' So. '],
        colour: ['e\u0301CRU '],
        constructor: ['wed', 'Mon', 'mon'],
      }),
      {
        answers: { why: ' So. ', colour: 'Écru', constructor: ['Mon', 'Wed'] },
      },
    );
  });

  it('says which answer is missing, unasked for or not a choice', () => {
    for (const [answers, problem] of [
      [{ why: 'x', colour: 'Red' }, /^constructor needs an answer/],
      [{ ...GOOD, why: ' ' }, /^why needs an answer/],
      [{ ...GOOD, why: 'x'.repeat(5001) }, /^why takes at most 5000/],
      [{ ...GOOD, how: 'x' }, /no question how. The ids are why, colour/],
      [{ ...GOOD, colour: 'Blue' }, /^colour must be from \["Red"/],
      [{ ...GOOD, colour: ['Red', 'Écru'] }, /^colour takes one/],
      [{ ...GOOD, constructor: ['Mon', 'Sun'] }, /^constructor must be from/],
    ])
      assert.match(checkAnswers([WHY, COLOUR, DAYS], answers).problem, problem);
  });
});

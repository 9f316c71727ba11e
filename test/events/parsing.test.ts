import assert from 'node:assert/strict';
import fc from 'fast-check';
import { readEvents } from '../../core/events/files.js';
import { takesEvent } from '../../core/events/events.js';
import { excerptOf } from '../../core/kernel/base/excerpts.js';
import { afterFailure, passRetryDelayMs, shouldSetAside } from '../../core/passes/failures.js';
import { inZone } from '../../core/passes/settings.js';
import { anyText, check, nested } from '../support/properties.js';

const A = { source: 'café', type: 'a', payload: { text: 'é\n' }, id: '1' };
const B = { source: 'billing', type: 'b', payload: null };
const [LINE_A, LINE_B] = [A, B].map((event) => JSON.stringify(event));

describe('event files', () => {
  it('reads the same events from a list, from lines, and from lines as people save them', () => {
    for (const text of [
      JSON.stringify([A, B]),
      JSON.stringify([A, B], null, 2).replaceAll('\n', '\r\n'),
      `${LINE_A}\n${LINE_B}`,
      `\r\n${LINE_A}\r\n  \r\n\ufeff${LINE_B}  \r\n\r\n`,
      `${LINE_A}\r${LINE_B}\r`,
    ])
      assert.deepEqual(readEvents(text), [A, B]);
    assert.deepEqual(readEvents(JSON.stringify(A, null, 2)), [A]);
    assert.deepEqual([readEvents(''), readEvents(' \n'), readEvents('[]')], [[], [], []]);
    assert.deepEqual(readEvents('{"type": " b ", "id": 7}', { source: 'billing', type: 'a' }), [{ ...B, id: '7' }]);
  });

  for (const [what, text, code, message] of [
    ['a broken line', `${LINE_A}\n\n{"source": \n${LINE_B}`, 'invalid_json', /^line 3: /],
    ['a broken first line', `{oops\n${LINE_B}`, 'invalid_json', /^line 1: /],
    ['a missing field', `${LINE_A}\r\n{"source": "s"}`, 'invalid_request', /^line 2: type: must be a string such as/],
    [
      'a misspelt field',
      `${LINE_A}\n{"source": "s", "type": "t", "data": 1}`,
      'invalid_request',
      /^line 2: has no field data/,
    ],
    ['a wrong item of a list', `[\n${LINE_A},\n\n5\n]`, 'invalid_request', /^line 4: must be an object/],
    ['a missing comma', `[\n${LINE_A}\n${LINE_B}\n]`, 'invalid_json', /^line 3: /],
    [
      'an id that would be rounded',
      '{"source": "s", "type": "t", "id": 9007199254740993}',
      'invalid_request',
      /^line 1: id/,
    ],
    [
      'a payload over 1 MiB',
      `\n${JSON.stringify({ ...A, payload: 'é'.repeat(600_000) })}`,
      'invalid_request',
      /^line 2: .*1 MiB/,
    ],
    ['deep nesting', `${LINE_A}\n${JSON.stringify({ ...A, payload: nested(70) })}`, 'too_deep', /^line 2: /],
    ['endless brackets', '['.repeat(200_000), 'invalid_json', /^line 1: /],
  ] as const) {
    it(`names the line of ${what}`, () => assert.throws(() => readEvents(text), { code, message }));
  }
});

describe('events', () => {
  it('matches sources and types as a regular expression would', () => {
    const text = (alphabet) => fc.string({ unit: fc.constantFrom(...alphabet), maxLength: 6 });
    return check(
      fc.property(text(['a', 'B', '/', '*']), text(['A', 'b', '/']), (pattern, type) => {
        const expected = new RegExp(`^${pattern.replaceAll('*', '.*')}$`, 'i').test(type);
        assert.equal(takesEvent({ sources: ['*'], types: [pattern] }, { source: 's', type }), expected);
      }),
      2000,
    );
  });

  it('excerpts any payload to one line of JSON within the limit, and leaves a small one whole', () => {
    const large = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.tuple(anyText, fc.nat(400)).map(([text, times]) => text.repeat(times)),
        fc.array(tie('value')),
        fc.dictionary(anyText, tie('value')),
      ),
    })).value;
    return check(
      fc.property(large, (payload) => {
        const [whole, excerpt] = [JSON.stringify(payload), excerptOf(payload)];
        JSON.parse(excerpt);
        assert.ok(whole.length <= 1500 ? excerpt === whole : excerpt.length <= 1500 && !excerpt.includes('\n'));
      }),
      100,
    );
  });

  it('keeps what an event says, though it comes after much that says nothing', () => {
    const filler = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`field_${n}`, 'x'.repeat(50)]));
    const excerpt = JSON.parse(
      excerptOf({ repository: filler, issue: { ...filler, body: 'y'.repeat(9000), title: 'Down' }, action: 'opened' }),
    );

    assert.deepEqual([excerpt.action, excerpt.issue.title, excerpt.issue.body.slice(0, 3)], ['opened', 'Down', 'yyy']);
  });
});

describe('passes', () => {
  it('never starts over a pass that has acted, and gives up early only on failures that cost a whole pass', () => {
    const next = (code, failures) => [afterFailure(code, false, failures), afterFailure(code, true, failures)];

    assert.deepEqual(next('model_unreachable', 99), ['start_over', 'resume']);
    assert.deepEqual(
      [next('model_rejected', 10), next('model_rejected', 11)],
      [
        ['start_over', 'resume'],
        ['start_over', 'leave'],
      ],
    );
    assert.deepEqual(next('terminated', 1), ['start_over', 'leave']);
    assert.deepEqual(
      [next('budget_spent', 3), next('budget_spent', 4)],
      [
        ['start_over', 'leave'],
        ['leave', 'leave'],
      ],
    );
    assert.deepEqual(
      [1, 2, 5000].map((failures) => passRetryDelayMs('30s', failures)),
      [30_000, 60_000, 21_600_000],
    );
  });

  it('blames no event for an outage of any length, unless others got through between its tries', () => {
    assert.equal(shouldSetAside('model_unavailable', 500, { first: true, last: false }), false);
    assert.equal(shouldSetAside('model_unavailable', 3, { first: true, last: true }), true);
    assert.deepEqual(
      [9, 10].map((failures) => shouldSetAside('model_error', failures, { first: false, last: false })),
      [false, true],
    );
    assert.equal(afterFailure('model_unavailable', true, 500), 'resume');
  });

  it('writes a time as a zone shows it, and as the same instant', () => {
    assert.equal(inZone(new Date('2026-07-01T12:00:00Z'), 'America/New_York'), '2026-07-01T08:00:00-04:00');
    const seconds = fc.integer({ min: 1.5e9, max: 2.5e9 });
    const zone = fc.constantFrom('UTC', ...Intl.supportedValuesOf('timeZone'));
    return check(
      fc.property(seconds, zone, (at, name) => Date.parse(inZone(new Date(at * 1000), name)) === at * 1000),
      100,
    );
  });
});

import assert from 'node:assert/strict';
import { judge, RULES } from '../../chaos/judge.js';
import { makePlan } from '../../chaos/plan.js';

const op = 'j0.0';
const command = (id, more, outcome = 'applied') => [
  { type: 'sent', id, job: 'j0', command: more },
  { type: 'outcome', id, outcome },
];
const answer = (to, approves = true) => command(to, { kind: 'answer', to, approves, op, amount: 5 });
const began = { type: 'began', effect: 'write', gated: true, key: 'k', op, amount: 5 };
const ended = { type: 'ended', job: 'j0', status: 'completed' };

/** The ledger of a job that was sent a message, and made one approved payment, with some parts replaced. */
function rulesBrokenBy(changes = {}) {
  const parts = {
    start: { type: 'job', job: 'j0' },
    message: command('say', { kind: 'message' }),
    heard: { type: 'heard', message: 'say', times: 1 },
    approval: answer('tool_call'),
    run: began,
    effect: { type: 'effect', op },
    told: { type: 'told', op, result: 'done' },
    end: ended,
    ...changes,
  };
  // As from a file, each line is an object of its own.
  return judge(JSON.parse(JSON.stringify(Object.values(parts).flat()))).map(({ rule }) => rule);
}

const BREACHES = {
  repeated: [
    { run: [began, began] },
    { run: [began, ...answer('unknown_outcome', false), began] },
    { run: [began, began, ...answer('unknown_outcome')] },
    { run: ['a', 'b'].map((key) => ({ ...began, effect: 'idempotent', key })) },
  ],
  unapproved: [
    { approval: [] },
    { approval: answer('tool_call', false) },
    { approval: began, run: answer('tool_call') },
    { run: { ...began, amount: 6 } },
  ],
  misreported: [{ told: { type: 'told', op, result: 'not_run' } }, { approval: [], run: [], effect: [] }],
  lost_approval: [{ run: [], effect: [], told: [] }, { approval: answer('tool_call').slice(0, 1) }],
  lost_intervention: [
    { heard: [] },
    { heard: { type: 'heard', message: 'say', times: 2 } },
    { message: command('say', { kind: 'message' }, 'pending') },
    { heard: command('stop', { kind: 'cancel' }) },
    { message: command('hold', { kind: 'pause' }) },
    { message: command('more', { kind: 'budget', maxTurns: 9 }) },
  ],
  lost_event: [[], { type: 'event_ended', event: 'e0', status: 'done', reason: null }].map((end) => ({
    event: [{ type: 'event', event: 'e0' }, end].flat(),
  })),
  stuck: [{ end: [] }, { end: { ...ended, status: 'failed' } }, { calm: { type: 'calm', scheduledFor: ['ada'] } }],
};

describe("the chaos run's judge", () => {
  it('passes a write that ran once, or again because a person said so', () => {
    assert.deepEqual(rulesBrokenBy(), []);
    assert.deepEqual(rulesBrokenBy({ run: [began, ...answer('unknown_outcome'), began] }), []);
  });

  for (const [rule, text] of Object.entries(RULES))
    it(`can fail "${text}"`, () => {
      for (const breach of BREACHES[rule]) assert.deepEqual(rulesBrokenBy(breach), [rule], JSON.stringify(breach));
    });

  it('is given the same jobs and faults by the same seed', () => {
    const planOf = (seed) => JSON.stringify(makePlan(seed, 50, 20));
    assert.equal(planOf(7), planOf(7));
    assert.notEqual(planOf(7), planOf(8));
  });
});

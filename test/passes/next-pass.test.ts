import assert from 'node:assert/strict';
import fc from 'fast-check';
import { outcomeOfPass, planNextPass } from '../../core/passes/next-pass.js';
import { check } from '../support/properties.js';

const CODES = ['model_unavailable', 'model_unauthorized', 'budget_spent', 'prompt_failed', 'terminated'];

const anyEnding = fc
  .record({
    status: fc.constantFrom('completed', 'failed', 'cancelled'),
    code: fc.constantFrom(...CODES),
    earlierFailures: fc.constantFrom(0, 0, 1, 2, 3, 10, 200),
    events: fc.nat(3),
    decided: fc.nat(3),
    hasActed: fc.boolean(),
    backlog: fc.constantFrom(
      undefined,
      { hasOlder: false, hasUntried: false },
      { hasOlder: true, hasUntried: false },
      { hasOlder: true, hasUntried: true },
    ),
  })
  .map((pass) => ({ ...pass, decided: pass.status === 'completed' ? Math.min(pass.decided, pass.events) : 0 }));

function plan(pass) {
  const outcome = outcomeOfPass(pass);
  return { ...outcome, ...planNextPass({ status: pass.status, outcome, backlog: pass.backlog, retryDelay: '30s' }) };
}

function forAll(applies, holds) {
  void check(
    fc.property(anyEnding.filter(applies), (pass) => holds(plan(pass), pass)),
    300,
  );
}

describe('the choice of the next pass', () => {
  it('leaves no undecided event with a pass that has ended', () => {
    forAll(
      ({ events, decided }) => decided < events,
      ({ events }) => assert.notEqual(events, 'none'),
    );
  });

  it('gives no new pass the events that a pass may have acted on', () => {
    forAll(
      ({ hasActed, events, decided }) => hasActed && decided < events,
      ({ events, recovery }) => assert.deepEqual([events, recovery === 'start_over'], ['set_aside', false]),
    );
  });

  it('resumes only a failed pass that has acted', () => {
    forAll(
      ({ status, hasActed }) => status !== 'failed' || !hasActed,
      ({ step }) => assert.notEqual(step, 'resume'),
    );
  });

  it('starts no pass by itself after a cancel', () => {
    forAll(
      ({ status }) => status === 'cancelled',
      ({ step, failures }) => assert.deepEqual([step, failures], ['wait_for_work', 0]),
    );
  });

  it('starts nothing after a success, unless events are left, and then does not wait', () => {
    forAll(
      ({ status, events, decided }) => status === 'completed' && decided === events,
      ({ step, delayMs }, { backlog }) =>
        assert.deepEqual([step, delayMs], [backlog?.hasOlder ? 'start' : 'wait_for_work', 0]),
    );
  });

  it('always waits from the third failure in a row, and never more than six hours', () => {
    forAll(
      ({ status, earlierFailures }) => status === 'failed' && earlierFailures >= 2,
      ({ delayMs }) => assert.ok(delayMs >= 120_000 && delayMs <= 6 * 3_600_000, `${delayMs} ms`),
    );
  });

  it('does not blame events for a bad API key, and lets no new event cut that wait short', () => {
    forAll(
      ({ status, code }) => status === 'failed' && code === 'model_unauthorized',
      ({ events, blocksWakes, delayMs }) => assert.ok(events !== 'blame' && blocksWakes && delayMs > 0),
    );
  });

  it('goes straight on to untried events when one batch fails', () => {
    const pass = {
      status: 'failed',
      code: 'prompt_failed',
      earlierFailures: 0,
      events: 2,
      decided: 0,
      hasActed: false,
    };
    const { step, delayMs, events } = plan({ ...pass, backlog: { hasOlder: true, hasUntried: true } });
    assert.deepEqual([step, delayMs, events], ['start', 0, 'blame']);
  });
});

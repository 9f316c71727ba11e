import assert from 'node:assert/strict';
import fc from 'fast-check';
import { LIMITS } from '../../../core/kernel/base/limits.js';
import { nextCallStep } from '../../../core/kernel/calls/gate.js';
import { notRun } from '../../../core/kernel/calls/results.js';
import { check } from '../../support/properties.js';

const effect = fc.constantFrom('read', 'idempotent', 'write');
const seldom = (value) => fc.constantFrom(undefined, undefined, undefined, value);

/** Any facts that the loader could give. A standing rule can turn the groups' `ask` into `allow`, and nothing else. */
const anyFacts = fc
  .record({
    call: fc.record({
      tool: fc.constant('refund'),
      effect,
      runs: fc.constantFrom(0, 0, 0, 1, 2, LIMITS.runsPerCall),
      lost: fc.constantFrom(0, 0, 0, 1),
      allowedRuns: fc.integer({ min: 1, max: 3 }),
      approver: fc.constantFrom(null, null, { kind: 'code' }, { kind: 'user', id: 'ann', role: 'member' }),
      preview: fc.constantFrom(null, { status: 'shown', text: 'Refunds 40.' }),
      output: fc.constant(null),
    }),
    tool: fc.record({ effect, hasPreview: fc.boolean(), isQuestion: seldom(true), reviewReason: seldom('Review it.') }),
    policy: fc.constantFrom('allow', 'ask', 'deny', 'standing rule'),
    isApproverValid: fc.boolean(),
    earlierDenial: seldom(notRun('denied', 'a person denied this call.')),
    objection: seldom(notRun('invalid', 'a guard objects.')),
    isInterrupted: fc.boolean(),
    isReconciled: fc.boolean(),
  })
  .map(({ call, policy, isApproverValid, ...rest }) => ({
    ...rest,
    call: {
      ...call,
      endedRuns: Math.max(0, call.runs - call.lost),
      argsHash: 'hash',
      approvedHash: call.approver && 'hash',
    },
    ruling: { action: policy === 'standing rule' ? 'allow' : policy, reason: 'a rule says so.' },
    groupsAsk: policy === 'ask' || policy === 'standing rule',
    isApproved: call.approver !== null && isApproverValid,
  }));

/** Checks `holds` for the facts that `applies` picks, and that there were enough of those to mean something. */
function forAll(applies, holds) {
  let applied = 0;
  const property = fc.property(anyFacts, (facts) => {
    const next = nextCallStep(facts);
    if (!applies(facts, next)) return;
    applied++;
    holds(facts, next);
  });
  void check(property, 5000);
  assert.ok(applied >= 20, `the property applied only ${applied} times`);
}

const runs = (_facts, { step }) => step === 'run';
const isWrite = ({ call, tool }) => call.effect === 'write' || tool.effect === 'write';

describe('the call gate', () => {
  it('runs nothing that policy denies, a guard objects to, or only asks for a review', () => {
    forAll(runs, ({ ruling, objection, tool }) => {
      assert.notEqual(ruling.action, 'deny');
      assert.deepEqual([objection, tool.reviewReason], [undefined, undefined]);
    });
  });

  it('runs a call that must ask only with a valid approval, or a standing rule and no earlier denial', () => {
    forAll(
      (facts, next) => runs(facts, next) && facts.groupsAsk && !facts.isApproved,
      ({ ruling, earlierDenial, tool }) =>
        assert.deepEqual([ruling.action, earlierDenial, tool.isQuestion], ['allow', undefined, undefined]),
    );
  });

  it('starts a write again only after reconcile, and only as often as a person allowed', () => {
    forAll(
      (facts, next) => runs(facts, next) && isWrite(facts) && facts.call.runs > 0,
      ({ call, isReconciled }) => assert.ok(isReconciled && call.runs < call.allowedRuns),
    );
  });

  it('asks reconcile about a started write before anything else', () => {
    forAll(
      (facts) => isWrite(facts) && facts.call.runs > 0 && !facts.isReconciled,
      (_facts, next) => assert.deepEqual(next, { step: 'reconcile' }),
    );
  });

  it('limits the runs of a call that is safe to repeat', () => {
    forAll(
      (facts) => !isWrite(facts) && facts.call.endedRuns >= LIMITS.runsPerCall,
      (_facts, { step }) => assert.notEqual(step, 'run'),
    );
  });

  it('never tells the model "not run" of a call that may have had its effect', () => {
    forAll(
      // A guard's result and an earlier denial come worded by their authors.
      ({ call, objection, earlierDenial }, { step }) =>
        step === 'refuse' && call.runs > 0 && call.effect !== 'read' && !objection && !earlierDenial,
      (_facts, { result }) => assert.equal(result.status, 'unknown'),
    );
  });

  it("makes a tool's preview before it asks a person about the call", () => {
    forAll(
      ({ tool }, { step, kind }) => step === 'ask' && kind !== 'review' && tool.hasPreview,
      ({ call }) => assert.notEqual(call.preview, null),
    );
  });

  it('runs what a person approved, even after an interrupt', () => {
    forAll(
      ({ call, tool, ruling, isApproved, objection }) =>
        isApproved &&
        call.approver.kind === 'user' &&
        call.runs === 0 &&
        ruling.action !== 'deny' &&
        !objection &&
        !tool.reviewReason,
      (_facts, next) => assert.deepEqual(next, { step: 'run' }),
    );
  });

  it('after an interrupt, neither runs nor asks about a call that nobody approved or started', () => {
    forAll(
      ({ call, tool, isInterrupted }) => isInterrupted && call.runs === 0 && !call.approver && !tool.reviewReason,
      (_facts, { step }) => assert.equal(step, 'refuse'),
    );
  });
});

import assert from 'node:assert/strict';
import { FAULT_KINDS, makePlan } from '../../chaos/plan.js';

describe("the chaos run's plan", () => {
  it('has the same jobs and faults for the same seed', () => {
    const planOf = (seed) => JSON.stringify(makePlan(seed, 50, 20));
    assert.equal(planOf(7), planOf(7));
    assert.notEqual(planOf(7), planOf(8));
  });

  it('has one fault of each kind in a short run', () => {
    const kinds = makePlan(1, 120, FAULT_KINDS.length).faults.map(({ kind }) => kind);
    assert.deepEqual(kinds.toSorted(), FAULT_KINDS.toSorted());
  });

  it('follows each deploy with a rollback, and each rollback with a deploy', () => {
    const kinds = makePlan(1, 10, 500).faults.map(({ kind }) => kind);
    assert.ok(kinds.every((kind) => FAULT_KINDS.includes(kind)));
    const rolls = kinds.filter((kind) => kind === 'deploy' || kind === 'rollback');
    assert.match(rolls.join(' '), /^(deploy rollback ?){5,}(deploy)?$/);
  });
});

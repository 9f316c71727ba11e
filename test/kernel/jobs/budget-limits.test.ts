import assert from 'node:assert/strict';
import fc from 'fast-check';
import { spentLimit, widerBudget } from '../../../core/kernel/jobs/budgets.js';
import { check } from '../../support/properties.js';

describe('budgets', () => {
  const budget = { maxTurns: 3, maxTokens: 100, maxCostUsd: 0.3, maxWorkTime: '2s' };
  const almost = { turns: 2, tokens: 99, costUsd: 0.29, workMs: 1999 };

  it('has room just under every limit, and where there is no limit', () => {
    assert.equal(spentLimit(budget, almost), undefined);
    assert.equal(spentLimit({}, { turns: 1e9, tokens: 1e9, costUsd: 1e9, workMs: 1e9 }), undefined);
  });

  it('names the limit that was reached, with what was spent', () => {
    for (const [spend, reason] of [
      [{ turns: 3 }, 'maxTurns is spent (3 of 3)'],
      [{ tokens: 100 }, 'maxTokens is spent (100 of 100)'],
      [{ costUsd: 0.1 + 0.2 }, 'maxCostUsd is spent (0.3 of 0.3)'],
      [{ workMs: 2000 }, 'maxWorkTime is spent (2s of 2s)'],
    ] as const) {
      assert.equal(spentLimit(budget, { ...almost, ...spend }), reason);
    }
  });

  it('widens each limit by itself, and compares times by length', () => {
    const agent = { maxTurns: 9, maxTokens: 50, maxWorkTime: '1m' };
    assert.deepEqual(widerBudget(budget, agent), { ...budget, maxTurns: 9, maxWorkTime: '1m' });
  });

  it('never leaves a retried job less room than it had', () => {
    const n = fc.integer({ min: 1, max: 9 });
    const limits = { maxTurns: n, maxTokens: n, maxCostUsd: n, maxWorkTime: n.map((ms) => `${ms}ms`) };
    const budgets = fc.record(limits, { requiredKeys: [] });
    const spends = fc.record({ turns: n, tokens: n, costUsd: n, workMs: n });
    return check(
      fc.property(budgets, budgets, spends, (job, agent, spend) => {
        fc.pre(!spentLimit(job, spend));
        assert.equal(spentLimit(widerBudget(job, agent), spend), undefined);
      }),
    );
  });
});

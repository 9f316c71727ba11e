import assert from 'node:assert/strict';
import { reportOn } from '../../../core/investigations/reports.js';
import { percent } from '../../../core/investigations/wording/phrases.js';
import { advance } from './advance.js';
import {
  cause,
  investigate,
  look,
  MINUTE,
  pick,
  prepare,
  probing,
  read,
  reasons,
  repair,
  standings,
  verifier,
  yes,
} from './helpers.js';

const oneLook = { actions: { look: look('a') } };
const needsReview = { actions: { look: look('a', { passive: { needsReview: yes('a') } }) } };

function thrownBy(act) {
  try {
    act();
  } catch (error) {
    return error;
  }
  return assert.fail('nothing was thrown');
}

describe('the decision loop', () => {
  it('goes from evidence to a verified remedy, with a command and a receipt for each step', () => {
    const host = investigate(repair({ fix: { args: (facts, subject) => ({ seen: facts.a, subject }) } }));
    const receipts = [
      host.plan(),
      host.answer({ a: true }),
      host.plan(),
      host.answer(),
      host.answer({ b: true }),
      host.plan(),
    ];
    assert.deepEqual(
      receipts.map(({ step, from, to, spent, beliefs }) => [step, from, to, spent, beliefs[0].standing]),
      [
        [1, 'ready', 'awaiting_passive_evidence', 1, 'open'],
        [2, 'awaiting_passive_evidence', 'ready', 1, 'confirmed'],
        [3, 'ready', 'awaiting_passive_evidence', 2, 'confirmed'],
        [4, 'awaiting_passive_evidence', 'awaiting_active_evidence', 3, 'confirmed'],
        [5, 'awaiting_active_evidence', 'ready', 3, 'mended'],
        [6, 'ready', 'completed', 3, 'mended'],
      ],
    );
    assert.deepEqual(
      receipts.map(({ command }) => command),
      [
        { type: 'execute', action: 'confirm', args: {} },
        { type: 'replan', waitMs: 0 },
        { type: 'execute', action: 'fix', args: { seen: true, subject: 'db' } },
        { type: 'collect_active_evidence', action: 'probe', args: {}, waitMs: 0 },
        { type: 'replan', waitMs: 0 },
        { type: 'complete' },
      ],
    );
    assert.equal(host.state.stop, 'objective_complete');
  });

  it('takes only the inputs that its state waits for', () => {
    const result = (stage) => ({ type: 'result', stage, call: 'failed', observations: [] });
    const inputs = {
      plan: { type: 'plan' },
      passive: result('passive'),
      active: result('active'),
      review: { type: 'review', isApproved: true },
      withdrawn: { type: 'withdrawn' },
      cancel: { type: 'cancel' },
    };
    const [ready, passive, review, completed, halted] = [oneLook, oneLook, needsReview, {}, {}].map((each) =>
      investigate(each),
    );
    passive.plan();
    review.run('look', { a: true });
    completed.plan();
    halted.send(inputs.cancel);
    for (const [{ playbook, state, context }, phase, taken] of [
      [ready, 'ready', ['plan', 'cancel']],
      [passive, 'awaiting_passive_evidence', ['passive', 'withdrawn', 'cancel']],
      [probing(), 'awaiting_active_evidence', ['active', 'withdrawn', 'cancel']],
      [review, 'awaiting_review', ['review', 'withdrawn', 'cancel']],
      [completed, 'completed', []],
      [halted, 'halted', []],
    ]) {
      assert.equal(state.phase, phase);
      for (const [name, input] of Object.entries(inputs)) {
        const act = () => advance(playbook, state, input, context);
        if (!taken.includes(name)) assert.throws(act, { name: 'InvestigationError', code: 'invalid_transition' });
        else if (name === 'cancel') assert.deepEqual(act().command, { type: 'halt', stop: 'cancelled' });
        else assert.equal(act().receipt.from, phase);
      }
    }
  });

  describe('stopping', () => {
    it('completes as soon as its objective holds, and says why the rest did not run', () => {
      const host = investigate({ actions: { first: look('a'), second: look('b') }, objective: yes('a') });
      host.run('first', { a: true });
      const receipt = host.plan();
      assert.deepEqual(receipt.command, { type: 'complete' });
      assert.deepEqual(reasons(receipt), { first: 'already_run', second: 'nothing_to_learn' });
    });

    it('halts with no eligible action while a hypothesis is open or the objective unmet', () => {
      for (const playbook of [{ hypotheses: { h: cause(0.5) } }, { objective: yes('a') }])
        assert.deepEqual(pick(investigate(playbook).plan().command), ['halt', 'no_eligible_action']);
    });

    it('calls a subject healthy only if the look that would have raised a hypothesis worked', () => {
      for (const [result, stop] of [
        [{ a: false }, 'objective_complete'],
        ['failed', 'no_eligible_action'],
      ]) {
        const host = investigate({ ...oneLook, hypotheses: { h: cause(0.5, { when: yes('a') }) } });
        host.run('look', result);
        host.plan();
        assert.equal(host.state.stop, stop);
      }
    });

    it('halts when a review is refused', () => {
      const host = investigate(needsReview);
      assert.deepEqual(pick(host.run('look', { a: true }).command), ['await_review', 'look']);
      assert.deepEqual(pick(host.review(false).command), ['halt', 'review_refused']);
    });

    it('halts at the cycle limit only if another action would be next', () => {
      const limits = { maxCycles: 1 };
      const [enough, short] = [
        investigate({ ...oneLook, limits }),
        investigate({ actions: { look: look('a'), more: look('b') }, limits }),
      ];
      for (const host of [enough, short]) host.run('look', { a: 1 });
      assert.deepEqual(enough.plan().command, { type: 'complete' });
      const receipt = short.plan();
      assert.deepEqual(pick(receipt.command), ['halt', 'cycle_limit']);
      assert.deepEqual(reasons(receipt), { look: 'already_run', more: 'over_limit' });
    });

    it('halts for the budget when what is left costs too much, having spent it to the last unit', () => {
      const host = investigate({
        actions: { one: look('a', { cost: 2 }), two: look('b', { cost: 3 }), dear: look('c', { cost: 4 }) },
        limits: { maxCost: 5 },
      });
      host.run('one', { a: 1 });
      host.run('two', { b: 1 });
      assert.deepEqual([...pick(host.plan().command), host.state.spent], ['halt', 'budget', 5]);
    });
  });

  describe('errors', () => {
    it('refuses a zero cycle limit, but can still be cancelled', () => {
      const host = investigate(oneLook);
      host.playbook.limits.maxCycles = 0;
      assert.throws(host.plan, { code: 'zero_cycle_limit' });
      assert.equal(host.send({ type: 'cancel' }).to, 'halted');
    });

    it('refuses a restored state that is inconsistent, but can cancel it', () => {
      const { playbook, state, context } = probing();
      const withCase = (fields) => ({ ...state, case: { ...state.case, ...fields } });
      const evidence = state.knowledge.evidence.map((each) => ({ ...each, subject: 'other' }));
      for (const [restored, code] of [
        [withCase({ subject: 'other' }), 'foreign_case'],
        [{ ...state, knowledge: { ...state.knowledge, evidence } }, 'foreign_case'],
        [{ ...state, case: null }, 'no_action_issued'],
        [{ ...state, phase: 'awaiting_passive_evidence', case: null }, 'no_action_issued'],
        [{ ...state, phase: 'awaiting_review' }, 'no_action_issued'],
        [withCase({ probe: null }), 'no_action_issued'],
        [withCase({ action: 'gone' }), 'action_unregistered'],
        [withCase({ probe: 'gone' }), 'action_unregistered'],
        [withCase({ claims: ['fault'] }), 'case_overclaims'],
        [withCase({ mends: 'another' }), 'case_overclaims'],
      ]) {
        assert.throws(() => advance(playbook, restored, { type: 'withdrawn' }, context), { code });
        assert.equal(advance(playbook, restored, { type: 'cancel' }, context).state.stop, 'cancelled');
      }
    });

    it('takes no verdict from a probe that the playbook has since dropped', () => {
      const host = probing();
      host.playbook = prepare(repair({ fix: { active: undefined, reveals: ['c'], passive: { success: yes('c') } } }));
      assert.throws(() => host.answer({ b: false }), { code: 'case_overclaims' });
    });

    it('carries the receipt of what was reasoned when planning then fails', () => {
      for (const args of [
        () => assert.fail('no pid'),
        () => Promise.reject(new Error('late')),
        () => ({ at: new Date() }),
        () => 1,
      ]) {
        const host = investigate({
          hypotheses: { h: cause(0.5, { when: yes('a') }) },
          actions: { check: verifier('h', 'b', { args }) },
        });
        const { code, message, committed } = thrownBy(() => host.plan({ a: true }));
        assert.equal(code, 'planning_failed');
        assert.match(message, /the args of check failed/);
        assert.deepEqual([committed.receipt.evidence[0].fact, standings(committed.receipt)], ['a', { h: 'open' }]);
        assert.deepEqual([committed.state.phase, committed.state.spent, committed.state.cycles], ['ready', 0, 0]);
      }
    });

    it("keeps a remedy's result when its probe cannot be planned", () => {
      const host = investigate(repair({ fix: { reveals: ['c'] }, probe: { args: () => assert.fail('no pid') } }));
      host.run('confirm', { a: true });
      const { code, committed } = thrownBy(() => host.run('fix', { c: 7 }));
      assert.equal(code, 'planning_failed');
      assert.deepEqual([committed.receipt.evidence[0].value, committed.receipt.verification.action], [7, 'fix']);
      host.state = committed.state;
      assert.equal(reasons(host.plan()).fix, 'already_run');
    });
  });

  describe('between a command and its call', () => {
    function planned() {
      const host = investigate({
        actions: { look: look('a', { ttl: '1m' }), act: { tool: read, requires: yes('a') } },
      });
      host.run('look', { a: true });
      host.plan();
      return host;
    }

    it('makes a plan again when its evidence has expired, at no cost', () => {
      const host = planned();
      host.context.now += MINUTE - 1;
      host.checkIssued();
      host.context.now += 1;
      assert.throws(() => host.checkIssued(), { code: 'plan_stale' });
      assert.equal(host.send({ type: 'withdrawn' }).spent, 1);
      host.run('look', { a: true });
      assert.equal(host.plan().command.action, 'act');
    });

    it('lets what a person approved rest on evidence that has expired meanwhile', () => {
      const host = planned();
      host.context.now += MINUTE;
      assert.doesNotThrow(() => host.checkIssued(true));
    });

    it('refuses an action that has become ineligible, approved or not', () => {
      for (const change of [
        { denied: ['act'] },
        { suppressed: ['act'] },
        { experience: new Map([['act', { strikes: 3e6, at: 0 }]]) },
      ]) {
        const host = planned();
        Object.assign(host.context, change);
        assert.throws(() => host.checkIssued(true), { code: 'action_ineligible' });
      }
    });

    it('refuses a remedy whose probe has become ineligible, and the probe itself', () => {
      const before = investigate(repair());
      before.run('confirm', { a: true });
      before.plan();
      for (const host of [before, probing()]) {
        host.checkIssued();
        host.context.suppressed = ['probe'];
        assert.throws(() => host.checkIssued(), { code: 'action_ineligible' });
      }
    });

    it('asks again for a probe that was dropped, after its wait, and charges it once', () => {
      const host = probing({ fix: { active: { probe: 'probe', wait: '5s', success: yes('b') } }, probe: { cost: 4 } });
      const { command, spent } = host.send({ type: 'withdrawn' });
      assert.deepEqual([command.action, command.waitMs, spent], ['probe', 5000, 6]);
    });

    it('asks again for a review that was dropped, until maxTransitions', () => {
      const host = investigate({ ...needsReview, limits: { maxTransitions: 2 } });
      const { command } = host.run('look', { a: true });
      assert.deepEqual(host.send({ type: 'withdrawn' }).command, command);
      assert.deepEqual(pick(host.send({ type: 'withdrawn' }).command), ['halt', 'adaptation_limit']);
    });

    it('charges for a call that failed, and not for one that was refused', () => {
      assert.equal(investigate(oneLook).run('look', 'failed').spent, 1);
      assert.equal(investigate(oneLook).run('look', 'refused').spent, 0);
      assert.equal(probing({ probe: { cost: 4 } }).answer('refused').spent, 2);
    });
  });

  describe('its report', () => {
    it('lists what was mended and what is not settled, and why it halted', () => {
      const host = probing({ hypotheses: { fault: cause(0.5), other: cause(0.25, { description: 'another' }) } });
      host.answer({ b: true });
      host.plan();
      const { summary, facts, actions, spent } = reportOn(host.playbook, host.state, host.state.stop);
      assert.equal(
        summary,
        'Mended: a cause\nNot settled, at 25%: another\nIt stopped because there was nothing more that it could try.',
      );
      assert.deepEqual([facts, actions, spent], [{ a: true, b: true }, { confirm: 'success', fix: 'success' }, 3]);
    });

    it("uses the playbook's own words, which must be a text", () => {
      const summaryOf = (summarize) => reportOn(prepare({ summarize }), investigate({}).state, 'cancelled').summary;
      assert.equal(
        summaryOf(({ subject }) => `${subject} is well`),
        'db is well',
      );
      assert.throws(() => summaryOf(() => Promise.reject(new Error('late'))), /must give a text/);
    });

    it('never rounds a confidence to a certainty', () => {
      assert.deepEqual([0, 0.004, 0.5, 0.996, 1].map(percent), ['0%', '<1%', '50%', '>99%', '100%']);
    });
  });
});

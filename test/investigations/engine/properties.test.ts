import assert from 'node:assert/strict';
import fc from 'fast-check';
import { isSuppressed } from '../../../core/investigations/experience.js';
import {
  actionOutcomeSchema,
  originSchema,
  phaseSchema,
  receiptSchema,
  standingSchema,
  stopSchema,
} from '../../../core/investigations/receipts.js';
import { begin } from '../../../core/investigations/state.js';
import { check } from '../../support/properties.js';
import { advance } from './advance.js';
import { prepare, read } from './helpers.js';
import { boundOf, runOfSeed, seeds } from './random.js';

const RUNS = 500;

const always = (holds, runs = RUNS) =>
  check(
    fc.property(seeds, (seed) => void holds(runOfSeed(seed))),
    runs,
  );
const isCall = ({ type }) => type === 'execute' || type === 'collect_active_evidence';

function frozen(value) {
  if (typeof value === 'object' && value !== null && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

/** Through JSON, with the keys in another order, as jsonb would give it back. */
function stored(state) {
  const reverse = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  return JSON.parse(JSON.stringify(state), reverse);
}

function needsWaiver({ definition, playbook }, { command, context }) {
  const { tool, risk = tool === read ? 0 : 0.5, learns = true } = definition.actions[command.action];
  return (
    risk > (definition.limits.maxRisk ?? 1) ||
    (learns && isSuppressed(context.experience.get(command.action), playbook.memory, context.now))
  );
}

describe('any investigation, under any host', () => {
  it('ends within a bound that its limits give', () =>
    always(({ definition: { limits }, steps }) => {
      assert.ok(steps.at(-1).state.stop && steps.length <= boundOf(limits));
      assert.ok(steps.filter(({ command }) => command.type === 'execute').length <= limits.maxCycles);
      assert.ok(steps.filter(({ receipt }) => receipt.directive).length <= limits.maxTransitions);
    }));

  it('gives the same transitions again, from frozen inputs and a state that was stored at every step', () =>
    always(({ definition, steps }) => {
      const playbook = prepare(definition);
      for (const part of [playbook.signs, playbook.rivalries, playbook.adapt, playbook.limits]) frozen(part);
      let state = begin('db');
      for (const { before: _, input, context, ...expected } of steps) {
        const transition = advance(playbook, frozen(stored(state)), frozen(input), frozen(context));
        assert.deepEqual(transition, expected);
        state = transition.state;
      }
    }, 100));

  it('decides the same in whatever order its actions, hypotheses and signs are written', () =>
    always(({ definition, steps }) => {
      const reversed = ['actions', 'hypotheses', 'signs'].map((key) => [
        key,
        Object.fromEntries(Object.entries(definition[key]).reverse()),
      ]);
      const playbook = prepare({ ...definition, ...Object.fromEntries(reversed) });
      for (const { before, input, context, command } of steps)
        assert.deepEqual(advance(playbook, before, input, context).command, command);
    }, 100));

  it('never issues an action or a probe that policy denies or the host suppresses', () =>
    always(({ steps }) => {
      for (const { command, context } of steps)
        assert.ok(!isCall(command) || ![...context.denied, ...context.suppressed].includes(command.action));
    }));

  it('issues what is over the risk ceiling or suppressed by experience only on an approval, which one run uses up', () =>
    always((run) => {
      let [asked, approved] = [undefined, undefined];
      for (const step of run.steps) {
        const { before, input, command } = step;
        if (input.type === 'review' && input.isApproved && asked.reason.includes('run it this once'))
          approved = asked.action;
        // Only a read, of what expired during the review, may come between.
        const ran = input.type === 'result' && before.case.action;
        if (ran && (ran === approved || run.definition.actions[ran].tool !== read)) approved = undefined;
        if (command.type === 'await_review') asked = command;
        if (isCall(command) && needsWaiver(run, step))
          assert.deepEqual([command.type, command.action], ['execute', approved]);
      }
    }));

  it('never skips a prerequisite', () =>
    always(({ definition: { actions }, steps }) => {
      const done = new Set();
      for (const { before, input, receipt, command, state } of steps) {
        const { action, outcome, stage } = receipt.verification ?? {};
        const isVerdict = actions[action]?.verifies && ['confirmed_negative', 'false_positive'].includes(outcome);
        if (isVerdict || (outcome === 'success' && (stage === 'active' || !actions[action].active))) done.add(action);
        if (
          input.isApproved &&
          !before.review.waives &&
          before.runs.some((each) => each.action === before.review.action && each.outcome === 'needs_review')
        )
          done.add(before.review.action);
        if (isCall(command))
          for (const name of actions[command.action].after) assert.ok(done.has(name) || name === state.case.action);
      }
    }));

  it('never issues again a write that may have run', () =>
    always(({ definition, steps }) => {
      const lost = new Set();
      for (const { before, input, command } of steps) {
        if (input.call === 'unknown' && input.stage === 'passive') lost.add(before.case.action);
        if (isCall(command)) assert.ok(!lost.has(command.action) || definition.actions[command.action].tool === read);
      }
    }));

  it('has spent what its calls cost, and never more than maxCost', () =>
    always(({ definition: { actions, limits }, steps }) => {
      let [spent, out] = [0, 0];
      for (const { input, command, receipt } of steps) {
        if (input.type === 'withdrawn' || input.call === 'refused') spent -= out;
        out = isCall(command) ? actions[command.action].cost : 0;
        spent += out;
        assert.equal(receipt.spent, spent);
        assert.ok(spent <= (limits.maxCost ?? Infinity));
      }
    }));

  it('changes a verdict only by verification that cites the evidence of that step', () =>
    always(({ definition, steps }) => {
      const verdicts = new Map();
      for (const { beliefs, verification, evidence } of steps.map(({ receipt }) => receipt)) {
        for (const { hypothesis, standing, confidence } of beliefs) {
          if (standing === 'open') assert.ok(confidence > 0 && confidence < 1);
          const verdict = ['confirmed', 'rejected', 'mended'].includes(standing) ? standing : undefined;
          if (verdict === verdicts.get(hypothesis)) continue;
          verdicts.set(hypothesis, verdict);
          const { verifies = [], mends } = definition.actions[verification.action];
          assert.ok(verdict && [...verifies, mends].includes(hypothesis));
          assert.ok(['success', 'false_positive', 'confirmed_negative'].includes(verification.outcome));
          assert.ok(
            verification.cites.length > 0 && verification.cites.every((id) => evidence.some((each) => each.id === id)),
          );
        }
      }
    }));

  it('never changes or removes evidence, and raises the revision with each change to what it knows', () =>
    always(({ steps }) => {
      for (const { before, state } of steps) {
        const [{ revision: was, ...old }, { revision, ...now }] = [before.knowledge, state.knowledge];
        assert.deepEqual(now.evidence.slice(0, old.evidence.length), old.evidence);
        assert.ok(JSON.stringify(old) === JSON.stringify(now) ? revision >= was : revision > was);
      }
    }));

  it('either chooses each action or gives one reason for it, whenever it plans', () =>
    always(({ definition, steps }) => {
      for (const { command, receipt } of steps.filter(({ input }) => input.type === 'plan')) {
        const named = [command, ...receipt.passedOver].flatMap(({ action }) => action ?? []);
        assert.deepEqual(new Set(named), new Set(Object.keys(definition.actions)));
        assert.equal(named.length, new Set(named).size);
      }
    }));

  it('says where each action came from', () =>
    always((run) => {
      for (const step of run.steps) {
        const { before, command, receipt } = step;
        if (!isCall(command)) assert.equal(receipt.origin, undefined);
        else if (command.type === 'collect_active_evidence') assert.equal(receipt.origin, 'probe');
        else if (needsWaiver(run, step)) assert.equal(receipt.origin, 'person');
        else assert.equal(receipt.origin, receipt.ranking ? 'planner' : 'rule');
        if (receipt.origin === 'rule') assert.ok(before.agenda.length > 0);
      }
    }));

  it('writes receipts that fit their schema', () =>
    always(({ steps }) => {
      for (const { receipt } of steps) assert.deepEqual(receiptSchema.parse(receipt), receipt);
    }, 100));

  it('is taken by these runs through every state, stop, outcome, standing, directive and reason', async () => {
    const seen = new Set();
    await always((run) => {
      for (const step of run.steps) {
        const { to, verification, directive, beliefs, passedOver = [], expired, ranking } = step.receipt;
        const marks = [
          to,
          step.state.stop,
          `${verification?.stage} ${verification?.outcome}`,
          directive?.do,
          step.receipt.origin,
        ];
        for (const mark of [
          ...marks,
          ...beliefs.map((each) => each.standing),
          ...passedOver.map((each) => each.reason),
        ])
          seen.add(mark);
        if (expired.length > 0) seen.add('expiry');
        if (ranking?.[0]?.expectedCost) seen.add('lookahead');
        if (step.input.type === 'withdrawn') seen.add(`withdrawn when ${step.before.phase}`);
        if (isCall(step.command) && needsWaiver(run, step)) seen.add('waiver');
      }
    });
    const { directive, passedOver } = receiptSchema.shape;
    const expected = [
      ...[
        originSchema,
        phaseSchema,
        stopSchema,
        standingSchema,
        directive.unwrap().shape.do,
        passedOver.unwrap().element.shape.reason,
      ].flatMap(({ options }) => options),
      ...actionOutcomeSchema.options.flatMap((outcome) => [`passive ${outcome}`, `active ${outcome}`]),
      ...phaseSchema.options.filter((phase) => phase.startsWith('awaiting')).map((phase) => `withdrawn when ${phase}`),
      'expiry',
      'lookahead',
      'waiver',
    ];
    assert.deepEqual(
      expected.filter((mark) => !seen.has(mark)),
      [],
    );
  });
});

import assert from 'node:assert/strict';
import { isSuppressed, learn, strikesAt } from '../../../core/investigations/experience.js';
import { investigate, judged, look, MINUTE, no, pick, probing, read, reasons, repair, write, yes } from './helpers.js';

const retry = { on: ['blocked', 'unknown'], do: 'retry', wait: '30s' };

describe('adaptation', () => {
  const first = look('a', { gain: 1 });
  const scheduling = (next, more = {}, context = {}) => {
    const host = investigate(
      {
        adapt: [{ on: 'success', of: 'first', do: 'schedule', action: 'next' }],
        ...more,
        actions: { first, next, ...more.actions },
      },
      context,
    );
    host.run('first', { a: true });
    return host;
  };

  it('turns an outcome into the command of its directive', () => {
    for (const [directive, command] of [
      [{ do: 'complete' }, { type: 'complete' }],
      [{ do: 'halt' }, { type: 'halt', stop: 'halted_by_rule' }],
      [{ do: 'replan' }, { type: 'replan', waitMs: 0 }],
      [
        { do: 'retry', wait: '30s' },
        { type: 'replan', waitMs: 30_000 },
      ],
      [
        { do: 'ask_person', reason: 'Go on?' },
        { type: 'await_review', action: 'check', reason: 'Go on?' },
      ],
    ]) {
      const receipt = investigate({ ...judged, adapt: [{ on: 'blocked', ...directive }] }).run('check', 'failed');
      assert.deepEqual([receipt.command, receipt.directive], [command, { do: directive.do, rule: 1 }]);
    }
  });

  it('follows the first rule of which every field matches', () => {
    const near = [
      { on: 'unknown' },
      { of: 'other' },
      { stage: 'active' },
      { when: no('a') },
      { when: yes('b') },
      { do: 'verify_actively' },
    ];
    const adapt = [...near, { when: yes('a') }, {}].map((fields) => ({ on: 'success', do: 'halt', ...fields }));
    assert.equal(
      investigate({ actions: { first, other: look('b') }, adapt }).run('first', { a: true }).directive.rule,
      7,
    );
  });

  it('judges a rule without evidence that expired during the call, but gives a probe the facts of its plan', () => {
    const adapt = [{ on: 'unknown', stage: 'passive', when: yes('a'), do: 'halt' }];
    const host = investigate(repair({ confirm: { ttl: '1m' }, probe: { args: ({ a }) => ({ a }) }, adapt }));
    host.run('confirm', { a: true });
    host.plan();
    host.context.now += MINUTE;
    assert.deepEqual(host.answer().command.args, { a: true });
    assert.deepEqual(host.answer({ b: true }).expired, ['e1']);
  });

  it('runs a scheduled action before the planned ones and the objective, and explains the others', () => {
    const host = scheduling({ tool: read }, { actions: { better: look('b', { gain: 0.9 }) }, objective: yes('a') });
    const receipt = host.plan();
    assert.deepEqual(
      [receipt.command.action, reasons(receipt)],
      ['next', { first: 'already_run', better: 'outranked' }],
    );
  });

  it('does not follow an action with itself, unless the rule names it', () => {
    const host = scheduling({ tool: read }, { adapt: [{ on: 'success', do: 'schedule', action: 'next' }] });
    host.run('next');
    assert.deepEqual(host.plan().command, { type: 'complete' });
  });

  it("runs a scheduled action's prerequisites first", () => {
    const host = scheduling({ tool: read, after: ['login'] }, { actions: { login: { tool: read } } });
    host.run('login');
    host.run('next');
  });

  it('authorises a scheduled action when its turn comes, as it would a planned one', () => {
    for (const [next, context, reason] of [
      [{}, { denied: ['next'] }, 'denied_by_policy'],
      [{}, { suppressed: ['next'] }, 'suppressed'],
      [{ requires: no('a') }, {}, 'requirement_unmet'],
      [{ cost: 2 }, {}, 'over_budget'],
      [{ after: ['login'] }, { denied: ['login'] }, 'prerequisite_unavailable'],
    ]) {
      const host = scheduling(
        { tool: read, ...next },
        { actions: { login: { tool: read, gain: 0 } }, limits: { maxCost: 2 } },
      );
      Object.assign(host.context, context);
      assert.equal(reasons(host.plan()).next, reason);
      assert.equal(host.state.stop, reason === 'over_budget' ? 'budget' : 'objective_complete');
    }
  });

  it('looks again at what a retry requires, if that expired during the wait', () => {
    const host = investigate({
      actions: { look: look('a', { ttl: '10s' }), act: { tool: write, requires: yes('a') } },
      adapt: [retry],
    });
    host.run('look', { a: true });
    host.context.now += host.run('act', 'failed').command.waitMs;
    host.run('look', { a: true });
    host.run('act');
  });

  it('does not ask again for what was refused', () => {
    for (const rule of [
      retry,
      { on: 'blocked', of: 'fix', do: 'schedule', action: 'fix' },
      { on: 'blocked', do: 'verify_actively' },
    ]) {
      const host = investigate(repair({ adapt: [rule] }));
      host.run('confirm', { a: true });
      assert.equal(host.run('fix', 'refused').directive.rule, null);
      assert.equal(probing({ adapt: [{ ...rule, stage: 'active' }] }).answer('refused').directive.rule, null);
    }
  });

  it('retries a read that may have run, and never a write', () => {
    const [reading, writing] = [read, write].map((tool) => investigate({ actions: { act: { tool } }, adapt: [retry] }));
    for (const host of [reading, writing]) host.run('act', 'unknown');
    reading.run('act');
    assert.deepEqual(reasons(writing.plan()), { act: 'may_have_run' });
  });

  it('retries the probe, not the remedy, when it is the probe that did not get through', () => {
    for (const call of ['failed', 'unknown'])
      assert.deepEqual(probing({ adapt: [retry] }).answer(call).command, {
        type: 'collect_active_evidence',
        action: 'probe',
        args: {},
        waitMs: 30_000,
      });
  });

  describe('limits', () => {
    function callsUntilHalt(host) {
      let calls = 0;
      for (; !host.state.stop; host.state.phase === 'ready' && host.plan())
        if (host.state.case) calls += Number(!!host.answer('failed'));
      assert.equal(host.state.stop, 'adaptation_limit');
      return calls;
    }

    it('schedules an action 3 times, and probes one 3 times', () => {
      assert.equal(callsUntilHalt(investigate({ ...judged, adapt: [retry] })), 1 + 3);
      assert.equal(callsUntilHalt(probing({ adapt: [retry] })), 3);
    });

    it('adapts to 64 outcomes, and starts no action whose outcome would be one more', () => {
      assert.equal(
        callsUntilHalt(investigate({ ...judged, adapt: [retry], limits: { maxSchedules: 99, maxCycles: 99 } })),
        64,
      );
    });

    it('halts for the budget when another probe costs too much', () => {
      assert.deepEqual(pick(probing({ adapt: [retry], limits: { maxCost: 3 } }).answer('failed').command), [
        'halt',
        'budget',
      ]);
    });
  });

  describe('waivers', () => {
    const limits = { maxRisk: 0.1 };
    const useless = { experience: new Map([['next', { strikes: 3e6, at: 0 }]]) };

    it('runs an action over the risk ceiling, or suppressed by experience, once for each approval', () => {
      const adapt = [{ on: 'success', of: 'first', do: 'schedule', action: 'next' }, retry];
      for (const host of [
        scheduling({ tool: write }, { limits, adapt }),
        scheduling({ tool: read }, { adapt }, useless),
      ]) {
        assert.deepEqual(pick(host.plan().command), ['await_review', 'next']);
        host.review(true);
        host.plan();
        host.checkIssued();
        host.answer('failed');
        assert.deepEqual(pick(host.plan().command), ['await_review', 'next']);
        assert.deepEqual(pick(host.review(false).command), ['halt', 'review_refused']);
      }
    });

    it('waives neither policy nor a suppression by the host', () => {
      for (const [context, reason] of [
        [{ denied: ['next'] }, 'denied_by_policy'],
        [{ suppressed: ['next'] }, 'suppressed'],
      ]) {
        const host = scheduling({ tool: write }, { limits });
        host.plan();
        host.review(true);
        Object.assign(host.context, context);
        assert.equal(reasons(host.plan()).next, reason);
      }
    });

    it('waives nothing for a prerequisite', () => {
      const host = scheduling({ tool: read, after: ['risky'] }, { limits, actions: { risky: { tool: write } } });
      assert.deepEqual(reasons(host.plan()), {
        first: 'already_run',
        next: 'prerequisite_unavailable',
        risky: 'over_risk',
      });
    });

    it('asks nobody for what a limit would then stop', () => {
      assert.deepEqual(pick(scheduling({ tool: write }, { limits: { ...limits, maxCycles: 1 } }).plan().command), [
        'halt',
        'cycle_limit',
      ]);
    });

    it('keeps an approval while it reads again what expired during the review, unless a rule puts something first', () => {
      for (const isInterrupted of [false, true]) {
        const host = investigate({
          actions: {
            look: look('b', { ttl: '1m', gain: 1 }),
            start: look('a'),
            next: { tool: write, requires: yes('b') },
            other: { tool: read },
          },
          adapt: [
            { on: 'success', of: 'start', do: 'schedule', action: 'next' },
            { on: 'success', of: 'look', when: yes('c'), do: 'schedule', action: 'other' },
          ],
          limits,
        });
        host.run('look', { b: true });
        host.run('start', { a: true });
        host.plan({ c: isInterrupted });
        host.context.now += MINUTE;
        host.review(true);
        host.run('look', { b: true });
        if (isInterrupted) host.run('other');
        assert.deepEqual(pick(host.plan().command), [isInterrupted ? 'await_review' : 'execute', 'next']);
      }
    });
  });
});

describe('experience', () => {
  const DAY = 24 * 60 * MINUTE;
  const memory = { after: 3, halfLifeMs: 7 * DAY };
  const after = (...lessons) =>
    lessons.reduce((known, wasUseful, at) => learn(known, memory, { wasUseful }, at * MINUTE), undefined);

  it('suppresses an action after three useless runs, unless a useful one came between', () => {
    assert.deepEqual(
      [after(false, false), after(false, false, false), after(false, false, true, false)].map((each) =>
        isSuppressed(each, memory, 5 * MINUTE),
      ),
      [false, true, false],
    );
  });

  it('halves with each half-life, and does not grow when the clock goes back', () => {
    const faded = [-1, 0, 3.5, 7, 14, 7000].map((days) => strikesAt({ strikes: 4e6, at: 0 }, memory, days * DAY));
    assert.deepEqual(faded, [4e6, 4e6, 3e6, 2e6, 1e6, 0]);
  });

  it('outlives an investigation, and lets the action be tried again once it has faded', () => {
    const experience = new Map();
    for (let run = 0; run < 3; run++) {
      const host = investigate(judged, { experience });
      host.run('check', { a: 'else' });
      experience.set('check', learn(experience.get('check'), host.playbook.memory, host.last.lesson, 0));
    }
    assert.deepEqual(reasons(investigate(judged, { experience, now: 2 * DAY }).plan()), {
      check: 'suppressed_by_experience',
    });
    investigate(judged, { experience, now: 3 * DAY }).run('check');
    investigate({ ...judged, experience: false }, { experience }).run('check');
    investigate({ ...judged, experience: { after: 4 } }, { experience }).run('check');
    investigate({ ...judged, actions: { check: { ...judged.actions.check, learns: false } } }, { experience }).run(
      'check',
    );
  });
});

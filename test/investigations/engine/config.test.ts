import assert from 'node:assert/strict';
import { z } from 'zod';
import { reportOn } from '../../../core/investigations/reports.js';
import { cause, investigate, look, no, prepare, read, repair, sign, verifier, write, yes } from './helpers.js';

const h = { hypotheses: { h: cause(0.5) } };
const act = (fields) => ({ ...h, actions: { act: look('a', fields) } });
const rule = (fields) => ({ ...act({}), adapt: [{ on: 'success', do: 'halt', ...fields }] });
const rivals = (...priors) => ({
  hypotheses: Object.fromEntries(priors.map((prior, at) => [`h${at}`, cause(prior, { rivals: 'r' })])),
});

describe("a playbook's config", () => {
  const misspelt = (name) => [
    ['hypotheses.h.when', { hypotheses: { h: cause(0.5, { when: { not: { any: [yes(`${name}.x`)] } } }) } }],
    ['signs.s.when', { ...h, signs: { s: sign(name, { h: 0.5 }, 0.5) } }],
    ['signs.s.likelihood', { ...h, signs: { s: sign('a', { [name]: 0.5 }, 0.5) } }],
    ...['reveals', 'after', 'verifies'].map((field) => [`actions.act.${field}`, act({ [field]: [name] })]),
    ...['hypothesis', 'mends'].map((field) => [`actions.act.${field}`, act({ [field]: name })]),
    ['actions.act.requires', act({ requires: { hypothesis: name, is: 'open' } })],
    ['actions.act.passive.success', act({ passive: { success: yes(name) } })],
    ['actions.act.active.probe', act({ active: { probe: name, success: yes('a') } })],
    ['actions.act.active.success', act({ active: { probe: 'act', success: { fact: 'a', lt: { baseline: name } } } })],
    ['adapt.0.of', rule({ of: name })],
    ['adapt.0.action', rule({ do: 'schedule', action: name })],
    ['adapt.0.when', rule({ when: yes(name) })],
    ['objective', { objective: yes(name) }],
    ['suppress', { suppress: [name] }],
  ];

  function assertRefused(playbook, path, problem) {
    assert.throws(
      () => prepare(playbook),
      ({ code, message }) => {
        assert.deepEqual([code, message.split(': ')[0]], ['config_invalid', `agents.x.${path}`]);
        assert.match(message, problem);
        return true;
      },
    );
  }

  it('refuses a misspelt name wherever it is, even one that every object has', () => {
    for (const name of ['typo', 'constructor'])
      for (const [path, playbook] of misspelt(name))
        assertRefused(playbook, path, new RegExp(`${name} is not one of the playbook's`));
  });

  for (const [what, playbook, path, problem] of [
    ['a misspelt field', act({ reveal: ['a'] }), 'actions.act', /has no field reveal; its fields are/],
    ['a criterion with no test', { objective: { all: [{ fact: 'a' }] } }, 'objective.all.0', /needs a test/],
    ['a zero cycle limit', { limits: { maxCycles: 0 } }, 'limits.maxCycles', /1 or more/],
    ['a certain prior', { hypotheses: { h: cause(1) } }, 'hypotheses.h.prior', /above 0 and below 1/],
    ['rivals whose priors pass 1', rivals(0.6, 0.5), 'hypotheses.h1.prior', /add up to more than 1/],
    ['a cost that is not whole', act({ cost: 0.5 }), 'actions.act.cost', /whole number/],
    ['a retry with no wait', rule({ do: 'retry' }), 'adapt.0.wait', /duration/],
    [
      'a cycle',
      { actions: { p: look('a', { after: ['q'] }), q: look('b', { after: ['p'] }) } },
      'actions.p.after',
      /p after q after p/,
    ],
    [
      'a cycle through a probe',
      repair({ probe: { after: ['late'] }, actions: { late: { tool: read, after: ['fix'] } } }),
      'actions.fix.after',
      /fix after late after fix/,
    ],
    ['a probe that writes', repair({ probe: { tool: write } }), 'actions.fix.active.probe', /effect: 'read'/],
    [
      'a probe with no verdict',
      repair({ fix: { active: { probe: 'probe' } } }),
      'actions.fix.active',
      /could tell nothing/,
    ],
    [
      'verifying with no verdict',
      act({ verifies: ['h'], passive: { blocked: yes('a') } }),
      'actions.act.verifies',
      /only verification/,
    ],
    [
      'a remedy that cannot succeed',
      act({ mends: 'h', passive: { falsePositive: no('a') } }),
      'actions.act.mends',
      /verified success/,
    ],
    [
      'a remedy that confirms its own cause',
      act(verifier('h', 'a', { mends: 'h' })),
      'actions.act.mends',
      /another action must verify/,
    ],
    [
      'confirming rivals together',
      { ...rivals(0.5, 0.5), actions: { act: verifier('h0', 'a', { verifies: ['h0', 'h1'] }) } },
      'actions.act.verifies',
      /rivals together/,
    ],
    [
      'a verdict on what the action does not reveal',
      act({ passive: { success: yes('b') } }),
      'actions.act.passive.success',
      /only what the action reveals/,
    ],
    [
      'a baseline with no probe',
      act({ requires: { fact: 'a', lt: { baseline: 'a' } } }),
      'actions.act.requires',
      /only an active verification/,
    ],
    [
      'a sign that tests a hypothesis',
      { ...h, signs: { s: { ...sign('a', {}, 0.5), when: { hypothesis: 'h', is: 'open' } } } },
      'signs.s.when',
      /evidence alone/,
    ],
  ] as const)
    it(`refuses ${what}, and says where`, () => assertRefused(playbook, path, problem));

  it('takes six priors of a sixth', () => {
    assert.equal(prepare(rivals(...Array.from({ length: 6 }, () => 1 / 6))).rivalries[0].length, 6);
  });

  it('runs a playbook in which everything is called constructor', () => {
    const name = 'constructor';
    const host = investigate({
      facts: { [name]: z.boolean() },
      hypotheses: { [name]: cause(0.5, { rivals: name }) },
      signs: { [name]: sign(name, { [name]: 0.9 }, 0.1) },
      actions: { [name]: verifier(name, name) },
      adapt: [{ on: 'unknown', do: 'retry', wait: '1s' }],
    });
    assert.deepEqual(host.run(name, {}).evidence, []);
    host.run(name, { [name]: true });
    host.plan();
    const { summary, facts, actions } = reportOn(host.playbook, host.state, host.state.stop);
    assert.deepEqual([summary, facts, actions], ['Confirmed: a cause', { [name]: true }, { [name]: 'success' }]);
  });
});

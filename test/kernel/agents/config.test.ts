import assert from 'node:assert/strict';
import { z } from 'zod';
import { findPolicyWarnings } from '../../../core/kernel/access/config-policy.js';
import { prepareConfig } from '../../../core/features.js';
import { defineAgent, defineConfig, defineTool } from '../../../core/kernel/agents/definitions.js';
import { scriptedModel } from '../../../testing/scripted-model.js';

const tool = { description: 'Refund', input: z.object({ amount: z.number() }), run: () => 'done' };
const withAgent = (agent = {}, config = {}) => ({
  agents: { desk: { model: 'ollama/homemade', instructions: 'Help.', ...agent } },
  ...config,
});
const withTool = (changes = {}) => withAgent({ tools: { refund: { ...tool, ...changes } } });
const deskOf = (config, env = {}) => prepareConfig(config, env).agents.get('desk');

const DESK = 'agents.desk';
const REFUND = `${DESK}.tools.refund`;
const withRule = (changes = {}) => ({ ...withTool(), groups: { g: [{ tool: 'refund', action: 'deny', ...changes }] } });
const RULE = 'groups.g.0';
const WRONG: [what: string, config: unknown, path: string, remedy: RegExp][] = [
  ['a rule with no action', withRule({ action: 'block' }), `${RULE}.action`, /'allow', 'ask' or 'deny'/],
  ['a rule for a misspelt tool', withRule({ tool: ['refunds'] }), `${RULE}.tool`, /Choose from refund/],
  ['a rule for a misspelt agent', withRule({ agent: 'Desk' }), `${RULE}.agent`, /Choose from desk/],
  ['a rule on a misspelt argument', withRule({ when: { amont: 1 } }), `${RULE}.when`, /Choose from amount/],
  ['a misspelt test', withRule({ when: { amount: { max: 1 } } }), `${RULE}.when.amount`, /lte/],
  ['a condition that is undefined', withRule({ when: { amount: undefined } }), `${RULE}.when.amount`, /needs a test/],
  ['a condition that is a list', withRule({ when: { amount: [1] } }), `${RULE}.when.amount`, /lte: 50/],
  ['a bound that is text', withRule({ when: { amount: { lt: '5' } } }), `${RULE}.when.amount.lt`, /number/],
  ['a path from home', withRule({ when: { amount: { path: '~/a' } } }), `${RULE}.when.amount.path`, /no ~/],
  ['a path with braces', withRule({ when: { amount: { path: '*.{pem,key}' } } }), `${RULE}.when.amount.path`, /list/],
  ["an agent's unknown group", withAgent({ group: 'g' }), `${DESK}.group`, /Choose from default/],
  [
    "a role's unknown group",
    withAgent({}, { roles: { r: { groups: ['g'] } } }),
    'roles.r.groups',
    /Choose from default/,
  ],
  [
    'approvers of an unknown role',
    { ...withTool({ approval: { approvers: ['staff'] } }), roles: { r: {} } },
    `${REFUND}.approval.approvers`,
    /Choose from admin, r/,
  ],
  ['no approvers', withTool({ approval: { approvers: [] } }), `${REFUND}.approval.approvers`, /name a role/],
  [
    "a role's cost cap with no price",
    withAgent({}, { roles: { r: { dailyBudget: { maxCostUsd: 1 } } } }),
    'roles.r.dailyBudget.maxCostUsd',
    /Add prices/,
  ],
  ['a second ask_user', withAgent({ askUser: true, tools: { ask_user: tool } }), `${DESK}.tools.ask_user`, /Rename/],
  ['no agents', {}, 'agents', /defineAgent/],
  ['a list of agents', { agents: [] }, 'agents', /by name/],
  ['an agent that is a string', { agents: { desk: 'x' } }, DESK, /defineAgent/],
  [
    'an agent name with a space',
    { agents: { 'my desk': withAgent().agents.desk } },
    'agents.my desk',
    /letters, digits/,
  ],
  ['an installation name with a slash', withAgent({}, { name: 'a/b' }), 'name', /letters, digits/],
  ['a heartbeat under a second', withAgent({}, { heartbeatTimeout: '5ms' }), 'heartbeatTimeout', /from 1s/],
  ['a price that is one number', withAgent({}, { prices: { m: 3 } }), 'prices.m', /input, output/],
  ['a misspelt agent field', withAgent({ tool: {} }), DESK, /no field tool; its fields are .*tools/],
  ['no instructions', withAgent({ instructions: undefined }), `${DESK}.instructions`, /must be a string/],
  ['no model', withAgent({ model: undefined }), `${DESK}.model`, /LONGWATCH_MODEL/],
  ['a model without its provider', withAgent({ model: 'gpt-4o' }), `${DESK}.model`, /<provider>\/<model id>/],
  ['an unknown provider', withAgent({ model: 'acme/big' }), `${DESK}.model`, /anthropic, openai/],
  ['a provider in place of a model', withAgent({ model: () => {} }), `${DESK}.model`, /AI SDK/],
  ['a misspelt limit', withAgent({ budget: { turns: 3 } }), `${DESK}.budget`, /maxTurns/],
  [
    'a budget of no turns',
    withAgent({ budget: { maxTurns: 0 } }),
    `${DESK}.budget.maxTurns`,
    /whole number of 1 or more/,
  ],
  ['a cost cap with no price', withAgent({ budget: { maxCostUsd: 2 } }), `${DESK}.budget.maxCostUsd`, /Add prices/],
  ['an unknown capability', withAgent({ capabilities: ['pause'] }), `${DESK}.capabilities.0`, /pause_resume/],
  ['an empty schedule', withAgent({ schedule: {} }), `${DESK}.schedule`, /either every.*or cron/],
  ['an interval with no unit', withAgent({ schedule: { every: '15' } }), `${DESK}.schedule.every`, /'15m'/],
  ['a cron in words', withAgent({ schedule: { cron: 'daily' } }), `${DESK}.schedule.cron`, /five-field/],
  ['a hasWork that is a value', withAgent({ hasWork: true }), `${DESK}.hasWork`, /must be a function/],
  ['a list of tools', withAgent({ tools: [tool] }), `${DESK}.tools`, /by name/],
  ['a reserved tool name', withAgent({ tools: { longwatch_x: tool } }), `${DESK}.tools.longwatch_x`, /Rename/],
  ['a tool with no run', withTool({ run: undefined }), `${REFUND}.run`, /must be a function/],
  ['a misspelt approval', withTool({ aproval: true }), REFUND, /its fields are .*approval/],
  ['an unknown effect', withTool({ effect: 'readonly' }), `${REFUND}.effect`, /idempotent/],
  ['JSON Schema as input', withTool({ input: { type: 'object' } }), `${REFUND}.input`, /z\.object/],
  ['an input that is no object', withTool({ input: z.string() }), `${REFUND}.input`, /Wrap it/],
  ['an input with a Date', withTool({ input: z.object({ at: z.date() }) }), `${REFUND}.input`, /z\.iso\.datetime/],
  ['a ttl that is a number', withTool({ approval: { ttl: 60 } }), `${REFUND}.approval.ttl`, /'1d'/],
  ['a stray editable field', withTool({ approval: { editable: ['sum'] } }), `${REFUND}.approval.editable`, /amount/],
];

describe('prepareConfig', () => {
  for (const [what, config, path, remedy] of WRONG) {
    it(`refuses ${what}, naming the field and the remedy`, () => {
      assert.throws(() => prepareConfig(config, {}), { code: 'config_invalid', message: new RegExp(`^${path}: `) });
      assert.throws(() => prepareConfig(config, {}), { message: remedy });
    });
  }

  it('says what to export when the config is missing', () => {
    assert.throws(() => prepareConfig(undefined, {}), { code: 'config_invalid', message: /export default/ });
  });

  it('loads a config that uses tools, approvals, a budget and a schedule together', () => {
    const refund = defineTool({
      description: 'Refund a charge',
      input: z.object({ chargeId: z.string(), amount: z.number().positive() }),
      effect: 'write',
      approval: { ttl: '1d', editable: ['amount'] },
      run: () => 'refunded',
      reconcile: () => undefined,
    });
    const budget = { maxTurns: 30, maxTokens: 200_000, maxCostUsd: 2 };
    const desk = defineAgent({
      model: 'anthropic/claude-sonnet-4-5',
      instructions: 'Settle open tickets. Refund only duplicate charges.',
      tools: { lookup: { ...tool, effect: 'read' }, refund },
      budget,
      schedule: { every: '15m' },
      hasWork: () => true,
      prompt: async ({ user }) => `Open tickets of ${user.id}`,
    });

    const { info, tools } = deskOf(defineConfig({ agents: { desk } }));

    assert.deepEqual([info.budget, info.schedule, info.priced], [budget, { every: '15m' }, true]);
    assert.deepEqual([...tools.keys()], ['lookup', 'refund']);
    const { editable, ttlMs, inputSchema } = tools.get('refund');
    assert.deepEqual([editable, ttlMs, inputSchema.required], [['amount'], 86_400_000, ['chargeId', 'amount']]);
  });

  it('refuses a sub-agent that does not exist, and a cost cap over one with no price', () => {
    const lead = {
      model: 'openai/gpt-5',
      instructions: '',
      tools: { ask: { agent: 'clerk' } },
      budget: { maxCostUsd: 1 },
    };
    const clerk = { model: 'ollama/unlisted', instructions: '' };

    assert.throws(
      () => prepareConfig({ agents: { lead } }, {}),
      /agents\.lead\.tools\.ask\.agent: there is no agent clerk\. Choose from lead/,
    );
    assert.throws(
      () => prepareConfig({ agents: { lead, clerk } }, {}),
      /agents\.lead\.budget\.maxCostUsd: ollama\/unlisted has no known price/,
    );
  });

  it('fills in the defaults', () => {
    const { name, heartbeatMs, agents } = prepareConfig(withTool(), {});
    const { info, tools } = agents.get('desk');
    const { effect, editable, ttlMs, timeoutMs } = tools.get('refund');

    assert.deepEqual([name, heartbeatMs], ['longwatch', 10_000]);
    assert.deepEqual([info.budget, info.capabilities.length, info.schedule], [{ maxTurns: 50 }, 5, null]);
    assert.deepEqual([effect, editable, ttlMs, timeoutMs], ['write', [], 86_400_000, 300_000]);
  });

  it('keeps the default turn limit when maxTurns is undefined, and keeps an empty list of capabilities', () => {
    const { info } = deskOf(withAgent({ budget: { maxTurns: undefined }, capabilities: [] }));
    assert.deepEqual([info.budget, info.capabilities], [{ maxTurns: 50 }, []]);
  });

  it('makes every tool ask but a read or one that opts out, and an irreversible one always', () => {
    for (const [changes, asks] of [
      [{}, true],
      [{ effect: 'idempotent' }, true],
      [{ effect: 'read' }, false],
      [{ effect: 'read', approval: true }, true],
      [{ effect: 'read', approval: {} }, true],
      [{ approval: false }, false],
      [{ approval: false, irreversible: true }, true],
      [{ effect: 'read', irreversible: true }, true],
    ]) {
      assert.equal(deskOf(withTool(changes)).tools.get('refund').asks, asks, JSON.stringify(changes));
    }
  });

  it('takes LONGWATCH_MODEL only for an agent without a model, and blames it when it is wrong', () => {
    const env = { LONGWATCH_MODEL: 'ollama/other' };
    const modelless = withAgent({ model: undefined });

    assert.equal(deskOf(modelless, env).info.model, 'ollama/other');
    assert.equal(deskOf(withAgent(), env).info.model, 'ollama/homemade');
    assert.throws(() => deskOf(modelless, { LONGWATCH_MODEL: 'other' }), { message: /^LONGWATCH_MODEL: / });
  });

  it('allows a cost cap once the config prices the model', () => {
    const agent = { model: scriptedModel([]), budget: { maxCostUsd: 2 } };
    const prices = { 'scripted/script': { input: 1, output: 2 } };

    assert.throws(() => deskOf(withAgent(agent)), { message: /prices: \{ 'scripted\/script'/ });
    assert.equal(deskOf(withAgent(agent, { prices })).info.priced, true);
  });

  it('doubts a rule that names nothing, once all the tools are listed', () => {
    const rules = [
      { tool: ['refund', 'files_mve', 'my_docs_*'], action: 'deny' },
      { tool: 'files_move', when: { paht: 'x' }, action: 'deny' },
    ];
    const { policy, agents } = prepareConfig(
      { ...withTool(), groups: { g: rules }, roles: {}, mcpServers: { files: { command: 'x' } } },
      {},
    );
    const { info } = agents.get('desk');
    const move = { name: 'files_move', inputSchema: { properties: { path: {} } } };

    assert.deepEqual(
      findPolicyWarnings(policy, [{ ...info, tools: [...info.tools, move] }]).map((doubt) => doubt.split(',')[0]),
      ['rule g#1 names files_mve', 'rule g#1 names my_docs_*', 'rule g#2 tests paht'],
    );
  });
});

import assert from 'node:assert/strict';
import { ListToolsResultSchema } from '@modelcontextprotocol/sdk/types.js';
import fc from 'fast-check';
import { prepareConfig } from '../../core/features.js';
import { GATEWAY_LIMITS } from '../../core/gateway/limits.js';
import { toMcpTool } from '../../core/gateway/mcp-shapes.js';
import { answersRepeat } from '../../core/gateway/repeats.js';
import { describeTool } from '../../core/kernel/agents/config-tools.js';
import { build, taking } from '../mcp/helpers.js';
import { check } from '../support/properties.js';

const { replaySentMs, replayUnsentMs } = GATEWAY_LIMITS;

const earlier = (fixed) =>
  fc.record({
    effect: fc.constantFrom('read', 'idempotent', 'write'),
    hasStarted: fc.boolean(),
    hasAsked: fc.boolean(),
    status: fc.constantFrom('ok', 'error', 'unknown'),
    endedMsAgo: fc.nat(2 * replayUnsentMs),
    sentMsAgo: fc.option(fc.nat(2 * replaySentMs), { freq: 2 }),
    isAcknowledged: fc.boolean(),
    ...Object.fromEntries(Object.entries(fixed).map(([key, values]) => [key, fc.constantFrom(...values)])),
  });

describe('a repeated gateway call', () => {
  it('repeats a write only after an acknowledgement, or when its time is over', () => {
    return check(
      fc.property(earlier({ effect: ['idempotent', 'write'], hasStarted: [true] }), (call) => {
        const isOver = call.sentMsAgo === null ? call.endedMsAgo >= replayUnsentMs : call.sentMsAgo >= replaySentMs;
        assert.equal(answersRepeat(call), !call.isAcknowledged && !isOver);
      }),
    );
  });

  it('joins a live call, unless that is a read which began without approval', () => {
    return check(
      fc.property(earlier({ endedMsAgo: [null], status: [null] }), (call) => {
        assert.equal(answersRepeat(call), !(call.effect === 'read' && call.hasStarted && !call.hasAsked));
      }),
    );
  });

  it('gets a finished read only if a person approved it and no client has been sent it', () => {
    return check(
      fc.property(earlier({ effect: ['read'], endedMsAgo: [0, replaySentMs], isAcknowledged: [false] }), (call) => {
        assert.equal(answersRepeat(call), call.hasAsked && call.sentMsAgo === null && call.endedMsAgo === 0);
      }),
    );
  });
});

describe("the gateway's list of tools", () => {
  it("passes the SDK's version 1 when an MCP server gives `true` or `false` as an argument's schema", () => {
    const { tools } = build([taking('put', { value: true, old: false, key: { type: 'string' } })]);
    const listed = ListToolsResultSchema.parse({ tools: tools.map(describeTool).map(toMcpTool) });
    assert.deepEqual(listed.tools[0].inputSchema.properties, { value: {}, old: { not: {} }, key: { type: 'string' } });
  });
});

describe("an agent's gateway option", () => {
  const infoOf = (agent, env = {}) => prepareConfig({ agents: { desk: agent } }, env).agents.get('desk').info;

  it('needs no model or instructions, and holds for 50 s by default', () => {
    const { model, gateway } = infoOf({ gateway: true }, { LONGWATCH_MODEL: 'ollama/any' });
    assert.deepEqual([model, gateway.holdMs, gateway.toolsOnly], [null, 50_000, true]);
    const both = infoOf({ gateway: { hold: '2m' }, model: 'ollama/any', instructions: 'Help.' }).gateway;
    assert.deepEqual([both.holdMs, both.toolsOnly], [120_000, false]);
  });

  it('refuses a wrong hold, and options that need a model', () => {
    assert.throws(() => infoOf({ gateway: { hold: 50 } }), /agents\.desk\.gateway\.hold: must be a duration/);
    assert.throws(
      () => infoOf({ gateway: true, schedule: { every: '1h' } }),
      /agents\.desk\.schedule: .*no instructions/,
    );
    assert.throws(() => infoOf({ gateway: false }), /instructions/);
  });
});

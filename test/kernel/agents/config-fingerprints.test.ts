import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { memoryLint, postgresDoctor, triage } from '../../../agents/index.js';
import {
  findDifferences,
  fingerprintConfig,
  type ConfigLoader,
} from '../../../core/kernel/agents/config-fingerprints.js';
import { prepareConfig } from '../../../core/features.js';
import { scriptedModel } from '../../../testing/index.js';

function fingerprint({ tool = {}, agent = {}, agents = {}, ...rest } = {}, loader: ConfigLoader = 'command') {
  const pay = { description: 'Pays', input: z.object({ amount: z.number() }), run: () => 'paid', ...tool };
  const desk = { model: scriptedModel([]), instructions: 'Help.', tools: { pay }, mcp: ['crm'], ...agent };
  const mcpServers = { crm: { url: 'https://crm.example/mcp', headers: { key: 'one secret' } } };
  const config = prepareConfig({ agents: { desk, ...agents }, mcpServers, ...rest }, { LONGWATCH_MODEL: 'ollama/a' });
  return fingerprintConfig(config, loader);
}

describe("a config's fingerprint", () => {
  for (const [what, change, path] of [
    ['instructions', { agent: { instructions: 'Refuse.' } }, 'agents.desk.instructions'],
    ['a model from the environment', { agent: { model: undefined } }, 'agents.desk.model'],
    ['a new option', { agent: { budget: { maxTurns: 2 } } }, 'agents.desk.budget'],
    ['a schema', { tool: { input: z.object({ amount: z.number().max(5) }) } }, 'agents.desk.tools'],
    ["a tool's code", { tool: { run: () => 'paid twice' } }, 'agents.desk.tools'],
    ['a new agent', { agents: { other: { instructions: 'Hi.' } } }, 'agents.other'],
    ['a rule', { groups: { default: [{ tool: 'pay', action: 'deny' }] } }, 'groups'],
    ['trust in a server', { mcpServers: { crm: { url: 'https://crm.example', trustHints: true } } }, 'agents.desk.mcp'],
  ] as const) {
    it(`names ${path} after a change of ${what}`, () => {
      assert.deepEqual(findDifferences(fingerprint(), fingerprint(change)), [path]);
      assert.deepEqual(findDifferences(fingerprint(change), fingerprint()), [path]);
    });
  }

  it('is the same each time that the built-in agents are made', () => {
    const agents = () => ({
      triage: triage(),
      lint: memoryLint(),
      doctor: postgresDoctor({ url: 'postgres://db/app' }),
    });

    assert.deepEqual(fingerprint({ agents: agents() }), fingerprint({ agents: agents() }));
  });

  it('is the same when a schema makes a new id or takes the time for a default', () => {
    const withDefaults = (now: Date) => {
      const input = z.object({
        id: z.string().default(() => randomUUID()),
        since: z.string().default(() => now.toISOString()),
        at: z.number().default(() => now.getTime()),
      });
      return fingerprint({ tool: { input } });
    };

    assert.deepEqual(findDifferences(withDefaults(new Date(Date.now() - 5)), withDefaults(new Date())), []);
  });

  it('tells one fixed default from another', () => {
    const withDefault = (amount: number) =>
      fingerprint({ tool: { input: z.object({ amount: z.number().default(amount) }) } });

    assert.deepEqual(findDifferences(withDefault(1), withDefault(2)), ['agents.desk.tools']);
  });

  it('does not depend on secrets, on the size of a worker, or on the order of fields', () => {
    const mcpServers = { crm: { headers: { key: 'another secret' }, url: 'https://crm.example/other' } };

    assert.deepEqual(fingerprint({ mcpServers, concurrency: { worker: 8 } }), fingerprint());
    assert.deepEqual(
      fingerprint({ agent: { budget: { maxTurns: 2, maxTokens: 9 } } }),
      fingerprint({ agent: { budget: { maxTokens: 9, maxTurns: 2 } } }),
    );
  });

  it('compares no code that different compilers have printed', () => {
    assert.deepEqual(findDifferences(fingerprint(), fingerprint({ tool: { run: () => `paid` + '' } }, 'program')), []);
  });
});

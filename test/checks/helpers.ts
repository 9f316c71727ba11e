import assert from 'node:assert/strict';
import { z } from 'zod';
import { compareReleases, type CompareOptions } from '../../activities/checks/compare.js';
import { prepareConfig } from '../../core/features.js';
import { parseRelease } from '../../core/releases/releases.js';
import { scriptedModel, type Script, type ScriptedRequest } from '../../testing/scripted-model.js';

export const call = (tool: string, args: unknown = {}) => ({ calls: [{ tool, args }] });

/** Every entry to a real tool, which must stay empty. */
export const touched: string[] = [];

function tool(name: string, input: z.ZodType) {
  const touch = (step: string) => () => String(touched.push(`${name}.${step}`));
  return { description: name, input, run: touch('run'), preview: touch('preview'), reconcile: touch('reconcile') };
}

export const tools = {
  lookup: tool('lookup', z.object({ id: z.string().optional() })),
  refund: tool('refund', z.object({ amount: z.number(), force: z.boolean().optional() })),
};

export function agentWith(checks, script: Script = ['Done.'], more = {}) {
  const requests: ScriptedRequest[] = [];
  const model = scriptedModel((request) => {
    requests.push(request);
    return Array.isArray(script) ? script[request.turn - 1] : script(request);
  });
  const desk = { model, instructions: 'Help.', tools, checks, modelRetries: { firstDelay: '1ms' }, ...more };
  return { agent: prepareConfig({ agents: { desk } }, {}).agents.get('desk'), requests };
}

export function releaseOf(instructions: string, files = {}) {
  const release = parseRelease({ 'instructions.md': instructions, ...files });
  assert(!('problem' in release));
  return release;
}

export async function compare(agent, more: Partial<CompareOptions> = {}) {
  const trials = new Map();
  const spends = [];
  const result = await compareReleases({
    agent,
    tools: [...agent.tools.values()],
    current: agent.release,
    candidate: releaseOf('Help more.'),
    env: {},
    signal: new AbortController().signal,
    known: new Map(),
    onTrial: async (key, trial) => void trials.set(key, trial),
    onSpend: async (spend) => spends.push(spend) > 0,
    ...more,
  });
  return { result, trials, spends };
}

/** One trial of one case: why it failed, or null, and what the model was sent. */
export async function tryCase(given, script: Script, more = {}, settings = {}) {
  const cases = [{ name: 'it', prompt: 'Go.', ...given }];
  const { agent, requests } = agentWith({ cases, repeats: 1, ...settings }, script, more);
  const { result, trials } = await compare(agent, { candidate: agent.release });
  assert.equal(result.status, 'scored');
  const results = requests.at(-1)?.messages.filter(({ role }) => role === 'tool');
  return { why: [...trials.values()][0].why, requests, results: results?.map(({ text }) => text) };
}

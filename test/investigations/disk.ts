import { z } from 'zod';

/** A host whose logs have filled its disk, and a playbook for it. `changes.actions` are laid over its actions. */
export function fullDisk({ actions: changes = {}, ...more } = {}) {
  const runs = [];
  const failing = new Set();
  const rotated = new Set();
  const tool = (name, effect, run) => ({
    description: name,
    input: z.object({ host: z.string() }),
    effect,
    run(args, ctx) {
      runs.push(name);
      if (failing.delete(name)) throw new Error('slow down');
      return run(args, ctx);
    },
  });
  const args = (_facts, host) => ({ host });
  const actions = {
    usage: {
      tool: tool('usage', 'read', ({ host }) => ({ used: rotated.has(host) ? 40 : 97, growing: !rotated.has(host) })),
      args,
      reveals: ['used', 'growing'],
    },
    checkLogs: {
      tool: tool('checkLogs', 'read', () => ({ logGb: 80 })),
      args,
      cost: 4,
      reveals: ['logGb'],
      verifies: ['logs'],
      passive: { success: { fact: 'logGb', gt: 50 }, confirmedNegative: { fact: 'logGb', lte: 50 } },
    },
    checkDumps: {
      tool: tool('checkDumps', 'read', () => ({ dumps: 0 })),
      args,
      cost: 4,
      reveals: ['dumps'],
      verifies: ['dumps'],
      passive: { success: { fact: 'dumps', gt: 0 }, confirmedNegative: { fact: 'dumps', equals: 0 } },
    },
    rotate: {
      tool: tool('rotate', 'write', ({ host }) => (rotated.add(host), 'rotated')),
      args,
      mends: 'logs',
      active: {
        probe: 'usage',
        success: { fact: 'used', lt: { baseline: 'used' } },
        confirmedNegative: { fact: 'used', gte: { baseline: 'used' } },
      },
    },
  };
  for (const [name, change] of Object.entries(changes))
    actions[name] = { ...actions[name], ...change, tool: { ...actions[name]?.tool, ...change.tool } };

  const playbook = {
    facts: { used: z.number(), growing: z.boolean(), logGb: z.number(), dumps: z.int() },
    hypotheses: {
      logs: { description: 'Logs fill the disk', prior: 0.4, rivals: 'cause', when: { fact: 'used', gt: 90 } },
      dumps: { description: 'Core dumps fill the disk', prior: 0.5, rivals: 'cause', when: { fact: 'used', gt: 90 } },
    },
    signs: { growth: { when: { fact: 'growing', equals: true }, likelihood: { logs: 0.9 }, otherwise: 0.1 } },
    actions,
    ...more,
  };
  return { playbook, runs, failOnce: (name) => failing.add(name) };
}

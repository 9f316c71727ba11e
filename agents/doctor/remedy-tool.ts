// Wraps a remedy as a tool that needs a person's approval.
import { z } from 'zod';
import { defineTool, type Tool } from '../../core/kernel/agents/definitions.js';
import { messageOf } from '../../core/kernel/base/errors.js';
import { visit, type Connection } from './connection.js';
import { attemptSchema, type Attempt, type Remedy } from './fault.js';
import type { Settings, SettingsIn } from './options.js';

const MOST_ATTEMPTS = 10;

export const remedyResultSchema = z.object({
  targets: z.int(),
  done: z.int(),
  treated: z.array(z.int()).describe('The positions of the targets that were done'),
  attempts: z.array(attemptSchema).describe('The first few, those that did nothing first'),
});
export type RemedyResult = z.infer<typeof remedyResultSchema>;

export function remedyTool(remedy: Remedy, fact: string, settingsIn: SettingsIn): Tool {
  return defineTool({
    description: remedy.description,
    input: z.object({ address: z.string(), targets: z.array(remedy.target).min(1) }),
    effect: 'idempotent',
    // So that no rule, standing rule or `approver` function can replace a person's approval.
    irreversible: true,
    approval: settingsIn({}).approval,
    timeout: remedy.timeout ?? '10m',

    async preview({ address, targets }, { signal, ...ctx }) {
      const settings = settingsIn(ctx);
      const lines = await visit(
        { ...settings, address },
        ({ transaction, excerpt }) =>
          transaction('read only', (sql, tx) => remedy.describe(targets, { ...tx, sql, excerpt, settings })),
        signal,
      ).catch((error: unknown) => [`the targets could not be looked at just now: ${messageOf(error)}`]);
      return [remedy.description, `At ${address}:`, ...lines.map((line) => `- ${line}`)].join('\n');
    },

    async run({ address, targets }, { signal, ...ctx }) {
      const settings = settingsIn(ctx);
      const attempts = await visit(
        { ...settings, address },
        (open) => treat(remedy, targets, open, settings),
        signal,
      ).catch((error: unknown): Attempt[] => [{ result: 'failed', text: messageOf(error) }]);
      const done = attempts.filter(({ result }) => result === 'done');
      const listed = [...attempts.filter(({ result }) => result !== 'done'), ...done].slice(0, MOST_ATTEMPTS);
      const treated = attempts.flatMap(({ result }, at) => (result === 'done' ? at : []));
      return {
        [fact]: { targets: targets.length, done: done.length, treated, attempts: listed } satisfies RemedyResult,
      };
    },
  });
}

async function treat(remedy: Remedy, targets: unknown[], open: Connection, settings: Settings): Promise<Attempt[]> {
  // Connects first, so that a server that is down costs one timeout, not one for each target.
  await open.transaction('read only', async () => {});
  const attempts: Attempt[] = [];
  for (const target of targets) {
    const failed = (error: unknown): Attempt => ({ result: 'failed', text: open.excerpt(messageOf(error)) });
    attempts.push(await remedy.apply(target, open, settings).catch(failed));
  }
  const treated = targets.filter((_, at) => attempts[at]?.result === 'done');
  // The attempts must be reported even if this wait fails. The probe that follows verifies the effect.
  await remedy.settle?.(treated, open).catch(() => {});
  return attempts;
}

import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Backend } from '../../client/kernel/base/backend.js';
import { erase } from '../../client/data/delete-user.js';
import type { ReadyConfig } from '../../core/kernel/agents/config.js';
import { warningOnce, type Round } from '../../core/kernel/base/warn-once.js';
import { listLeaving } from '../../store/data/erasure.js';
import { prune } from '../../store/data/retention.js';

const ERASE_EVERY_MS = 5000;
const PRUNE_EVERY_MS = 3_600_000;

/** Applies the config's retention, and finishes deleting the users who are leaving. Every worker may run one. */
export async function keepPruning(
  backend: Backend,
  { name, retention }: ReadyConfig,
  log: Logger,
  stop: AbortSignal,
): Promise<void> {
  async function repeat(everyMs: number, what: string, round: Round): Promise<void> {
    const attempt = warningOnce((err) => log.warn({ err }, `${what} failed, and is tried again`));
    while (!stop.aborted) {
      await attempt(round);
      await sleep(everyMs, undefined, { signal: stop }).catch(() => {});
    }
  }

  await Promise.all([
    repeat(ERASE_EVERY_MS, 'deleting a user', async (note) => {
      for (const id of await listLeaving(backend.db)) {
        if (stop.aborted) return;
        const { outcome, detail } = (await erase(backend, id, stop).catch(note)) ?? {};
        if (outcome === 'deleted') log[detail ? 'warn' : 'info']({ user: id, detail }, 'a user was deleted');
      }
    }),
    retention &&
      repeat(PRUNE_EVERY_MS, 'pruning', async () => {
        const pruned = await prune(backend.db, retention, { taskQueue: name, signal: stop });
        if (Object.values(pruned).some(Boolean)) log.info({ pruned }, 'old data was deleted');
      }),
  ]);
}

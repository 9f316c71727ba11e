import type { Entry } from './ledger.js';
import type { ConfigVersion } from './versions.js';

/** Answers which configs were running between two lines of the ledger. */
export class DeployHistory {
  /** For each line and config: the line since which its longest-running worker has been up. */
  readonly #upSince: Record<ConfigVersion, number>[] = [];
  /** For each line: the last line at which no worker was meant to run config 2. */
  readonly #lastRemovedAt: number[] = [];

  constructor(entries: readonly Entry[]) {
    const up = new Map<number, { config: ConfigVersion; since: number }>();
    const ended = new Set<number>();
    let [isDeployed, lastRemovedAt] = [false, 0];
    for (const [line, entry] of entries.entries()) {
      if (entry.type === 'worker_up' && !ended.has(entry.worker))
        up.set(entry.worker, { config: entry.config, since: line });
      if (entry.type === 'worker_frozen') up.delete(entry.worker);
      if (entry.type === 'worker_ending' || entry.type === 'poisoned') {
        up.delete(entry.worker);
        ended.add(entry.worker);
      }
      const upSince = { 1: Infinity, 2: Infinity };
      for (const { config, since } of up.values()) upSince[config] = Math.min(upSince[config], since);
      this.#upSince.push(upSince);

      if (entry.type === 'deployed' || entry.type === 'rolled_back') isDeployed = entry.type === 'deployed';
      if (!isDeployed) lastRemovedAt = line;
      this.#lastRemovedAt.push(lastRemovedAt);
    }
  }

  /** Whether one worker with this config was up, and neither frozen nor stopping, all the way from `from` to `to`. */
  wasUpThroughout(config: ConfigVersion, from: number, to: number): boolean {
    return (this.#upSince[to]?.[config] ?? Infinity) <= from;
  }

  /** Whether, at some line from `from` to `to`, the deploys had left no worker with config 2. */
  wasRemoved(from: number, to: number): boolean {
    return (this.#lastRemovedAt[to] ?? -1) >= from;
  }
}

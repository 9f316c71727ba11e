import { findLiveConfigs, type ConfigOutline, type LiveConfig } from '../../../core/kernel/agents/live-configs.js';
import { findOutline, listRecentWorkers } from '../../../store/kernel/agents/workers.js';
import type { Sql } from '../../../store/kernel/base/database.js';

/**
 * How long a worker relies on what it has read. A starting worker waits this long after it registers, so by the time that
 * it takes work, every other worker applies its rules.
 */
export const CACHE_MS = 250;

/** A worker's view of the configs that are live in its installation, its own included. */
export class LiveConfigs {
  #last?: { at: number; configs: LiveConfig[] };
  /** By worker id. Outlines are large, and never change. */
  #outlines = new Map<string, ConfigOutline>();

  constructor(
    private readonly taskQueue: string,
    readonly workerId: string,
  ) {}

  /** Newest first, and at most `CACHE_MS` old. */
  async recent(sql: Sql): Promise<LiveConfig[]> {
    return this.#last && performance.now() - this.#last.at < CACHE_MS ? this.#last.configs : this.read(sql);
  }

  /** Newest first, as they are now. */
  async read(sql: Sql): Promise<LiveConfig[]> {
    const at = performance.now();
    const workers = await listRecentWorkers(sql, this.taskQueue, this.workerId);
    const own = workers.find(({ id }) => id === this.workerId)?.configId;
    const configs: LiveConfig[] = [];
    const outlines = new Map<string, ConfigOutline>();
    for (const config of findLiveConfigs(workers)) {
      const outline = this.#outlines.get(config.workerId) ?? (await findOutline(sql, config.workerId));
      if (!outline) continue;
      outlines.set(config.workerId, outline);
      configs.push({ ...config, ...outline, isOwn: config.id === own });
    }
    if (at > (this.#last?.at ?? -Infinity)) [this.#last, this.#outlines] = [{ at, configs }, outlines];
    return configs;
  }
}

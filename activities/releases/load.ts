import { LRUCache } from 'lru-cache';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { parseRelease, type Release } from '../../core/releases/releases.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { findRelease } from '../../store/releases/releases.js';

/** A release's id is a hash of its content, so this cache is never stale. */
const parsed = new LRUCache<string, Release>({
  maxSize: 32 * 1024 * 1024,
  sizeCalculation: ({ files }) => JSON.stringify(files).length,
});

/** Without an id, as for a job from before releases existed, returns the config's release. */
export async function loadRelease(sql: Sql, agent: ReadyAgent, id: string | null): Promise<Release> {
  if (id === null || id === agent.release.id) return agent.release;
  const release = parsed.get(id) ?? parseRelease((await findRelease(sql, agent.info.id, id))?.files ?? {});
  if ('problem' in release) throw new Error(`the stored release ${id} cannot be read: ${release.problem}`);
  parsed.set(id, release);
  return release;
}

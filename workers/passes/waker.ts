import { setTimeout as sleep } from 'node:timers/promises';
import { requireNamespace } from '../../client/kernel/base/namespaces.js';
import { startSweep, syncSchedule, withPauseFromTemporal } from '../../client/passes/schedules.js';
import { warningOnce } from '../../core/kernel/base/warn-once.js';
import { hasPasses } from '../../core/passes/settings.js';
import { findAgent, listAgents } from '../../store/kernel/agents/agents.js';
import { WAKES } from '../../store/kernel/base/changes.js';
import { listAgentsToWatch, type WatchedAgent } from '../../store/passes/agents.js';
import { needsSweep } from '../../store/passes/sweeps.js';
import { repeat, type WorkerContext } from '../kernel/feature.js';

const DEBOUNCE_MS = 50;
const PAUSED_RECHECK_MS = 2000;
const SCHEDULE_CHECK_MS = 30_000;

/** Reads each Schedule now and then, and at once in a new namespace. That saves its paused state, and repairs a lost one. */
export async function watchSchedules(
  { backend, services: { config, log } }: WorkerContext,
  stop: AbortSignal,
): Promise<void> {
  let last = { namespaceId: backend.namespaceId, at: Date.now() };
  await repeat({ everyMs: 2000, what: 'checking the Schedules', log, stop }, async (note) => {
    const { namespaceId } = backend;
    if (namespaceId === last.namespaceId && Date.now() < last.at + SCHEDULE_CHECK_MS) return;
    await requireNamespace(backend, config.name);
    last = { namespaceId, at: Date.now() };
    for (const agent of await listAgents(backend.db))
      if (agent.taskQueue === config.name && !stop.aborted) await withPauseFromTemporal(backend, agent).catch(note);
  });
}

/**
 * Starts a sweep when a user must be checked between an agent's ticks, and syncs outdated Temporal Schedules. While
 * there is nothing to do, it only reads an index. Every worker may run this loop.
 */
export async function wakeAgents(
  { backend, services: { config, log } }: WorkerContext,
  stop: AbortSignal,
): Promise<void> {
  const skipUntil = new Map<string, number>();
  const attempt = warningOnce((err) => {
    if (!stop.aborted) log.warn({ err }, 'a sweep could not be started, and will be retried');
  });

  async function sweepIfNeeded({ id, isSynced, paused }: WatchedAgent): Promise<void> {
    const isSkipped = paused && Date.now() < (skipUntil.get(id) ?? 0);
    if (isSynced && (isSkipped || !(await needsSweep(backend.db, id)))) return;
    const agent = await findAgent(backend.db, id);
    if (!agent) return;
    if (agent.version !== agent.syncedVersion) return syncSchedule(backend, agent);
    if (!hasPasses(agent.info)) return;
    if ((await withPauseFromTemporal(backend, agent)).paused) skipUntil.set(id, Date.now() + PAUSED_RECHECK_MS);
    else await startSweep(backend, agent, 'wakes');
  }

  await backend.changes.until(WAKES, stop, async () => {
    await attempt(async (note) => {
      for (const agent of await listAgentsToWatch(backend.db, config.name)) await sweepIfNeeded(agent).catch(note);
    });
    // Each event of a burst sends a NOTIFY, so pause to handle several in one round.
    await sleep(DEBOUNCE_MS);
    return undefined;
  });
}

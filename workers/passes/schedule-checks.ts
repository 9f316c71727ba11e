// Compares the agents with their Temporal Schedules. That saves a pause that was made in Temporal, repairs a lost Schedule,
// and keeps its times up to date.
import { callTemporal, type Backend } from '../../client/kernel/base/backend.js';
import { requireNamespace } from '../../client/kernel/base/namespaces.js';
import { checkSchedule } from '../../client/passes/schedules.js';
import { scheduleId } from '../../core/passes/schedules.js';
import { sampleOf } from '../../core/kernel/base/samples.js';
import { hasPasses } from '../../core/passes/settings.js';
import { listAgents, type AgentRow } from '../../store/kernel/agents/agents.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { digestAgentVersions } from '../../store/passes/wakes.js';
import { findChangedZones, refreshZones } from '../../store/passes/zones.js';
import type { BackgroundTask } from '../kernel/feature.js';

const EVERY_MS = 30_000;
const SAMPLE = 5;
const PAGE_SIZE = 1000;

/** Checks now and then, and at once in a new namespace. */
export const checkSchedules: BackgroundTask = ({ backend, services: { config, rounds } }, stop) => {
  let last = { namespaceId: backend.namespaceId, at: Date.now() };
  let known = { digest: '', agents: [] as AgentRow[] };

  /** Agents' rows are large, so they are read again only when one has changed. */
  async function agentsIfDue(sql: Sql): Promise<AgentRow[] | undefined> {
    if (backend.namespaceId === last.namespaceId && Date.now() < last.at + EVERY_MS) return undefined;
    const digest = await digestAgentVersions(sql, config.name);
    if (digest !== known.digest) known = { digest, agents: await listAgents(sql) };
    return known.agents.filter(({ taskQueue, info }) => taskQueue === config.name && hasPasses(info));
  }

  return rounds.run(
    {
      what: 'checking the Schedules',
      async query(sql) {
        const agents = await agentsIfDue(sql);
        // Users may have been disabled or deleted, or changed by an older build.
        return agents && { agents, hasNewZones: (await findChangedZones(sql, agents)).length > 0 };
      },
      async handle(found, note) {
        if (!found) return;
        const { agents, hasNewZones } = found;
        if (hasNewZones)
          await transact(backend.db, (sql) => refreshZones(sql, agents), 'isolation level read committed');
        const { namespaceId } = backend;
        if (namespaceId !== last.namespaceId) await requireNamespace(backend, config.name);
        last = { namespaceId, at: Date.now() };
        // Where Schedules cannot be listed, each one is read.
        const suspects = await pickSchedulesToRead(backend, agents).catch(() => agents);
        for (const agent of suspects) if (!stop.aborted) await checkSchedule(backend, agent).catch(note);
      },
    },
    stop,
  );
};

/**
 * One listing shows which Schedules are missing, or were paused or resumed. It is eventually consistent and has no
 * versions, so those are only suspects, and a few others are read whatever it says.
 */
export async function pickSchedulesToRead(backend: Backend, agents: AgentRow[]): Promise<AgentRow[]> {
  if (agents.length <= SAMPLE) return agents;
  const isPaused = new Map<string, boolean>();
  await callTemporal(backend, async ({ schedule }) => {
    for await (const each of schedule.list({ pageSize: PAGE_SIZE })) isPaused.set(each.scheduleId, each.state.paused);
  });
  const suspects = agents.filter(({ taskQueue, id, paused }) => isPaused.get(scheduleId(taskQueue, id)) !== paused);
  return [...new Set([...suspects, ...sampleOf(agents, SAMPLE)])];
}

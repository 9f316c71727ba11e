// Compares the agents with their Temporal Schedules. That saves a pause that was made in Temporal, repairs a lost Schedule,
// and keeps its times up to date. It also sweeps users whose first sweep was lost.
import { callTemporal, type Backend } from '../../client/kernel/base/backend.js';
import { requireNamespace } from '../../client/kernel/base/namespaces.js';
import { checkSchedule, startSweep } from '../../client/passes/schedules.js';
import { scheduleId } from '../../core/passes/schedules.js';
import { sliceAround } from '../../core/kernel/base/samples.js';
import { hasPasses } from '../../core/passes/settings.js';
import { listAgents, type AgentRow } from '../../store/kernel/agents/agents.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { hasNewUsers } from '../../store/passes/sweeps.js';
import { digestAgentVersions } from '../../store/passes/wakes.js';
import { findChangedZones, refreshZones } from '../../store/passes/zones.js';
import type { BackgroundTask } from '../kernel/feature.js';

const EVERY_MS = 30_000;
/** How many agents have their turn in each check. */
const IN_TURN = 5;
const PAGE_SIZE = 1000;

/** Checks now and then, and at once in a new namespace. */
export const checkSchedules: BackgroundTask = ({ backend, services: { config, rounds } }, stop) => {
  let last = { namespaceId: backend.namespaceId, at: Date.now() };
  let known = { digest: '', agents: [] as AgentRow[] };
  // A random start, so that workers that restart often still reach every agent.
  let cursor: number | undefined;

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
      query: agentsIfDue,
      async handle(agents, note) {
        if (!agents) return;
        const { namespaceId } = backend;
        if (namespaceId !== last.namespaceId) await requireNamespace(backend, config.name);
        last = { namespaceId, at: Date.now() };
        cursor ??= Math.floor(Math.random() * agents.length);
        const inTurn = sliceAround(agents, cursor, IN_TURN);
        cursor = (cursor + IN_TURN) % Math.max(1, agents.length);
        await updateZones(backend, agents).catch(note);
        // Where Schedules cannot be listed, each one is read.
        const suspects = await pickSchedulesToRead(backend, agents, inTurn).catch(() => agents);
        for (const agent of suspects) if (!stop.aborted) await checkSchedule(backend, agent).catch(note);
        for (const agent of inTurn) if (!stop.aborted) await sweepNewUsers(backend, agent).catch(note);
      },
    },
    stop,
  );
};

/** Requests only add zones, and an older build's change none. */
export async function updateZones({ db }: Backend, agents: AgentRow[]): Promise<void> {
  const changed = (await findChangedZones(db, agents)).map(({ agent }) => agent);
  if (changed.length > 0) await transact(db, (sql) => refreshZones(sql, changed), 'isolation level read committed');
}

/** Their first sweep may have been lost, or they were added while the agent was first published. */
export async function sweepNewUsers(backend: Backend, agent: AgentRow): Promise<void> {
  if (agent.info.schedule && !agent.paused && (await hasNewUsers(backend.db, agent)))
    await startSweep(backend, agent, 'due');
}

/**
 * One listing shows which Schedules are missing, or were paused or resumed. It is eventually consistent and has no
 * versions, so those are only suspects, and those whose turn it is are read whatever it says.
 */
export async function pickSchedulesToRead(
  backend: Backend,
  agents: AgentRow[],
  inTurn: AgentRow[],
): Promise<AgentRow[]> {
  if (agents.length === inTurn.length) return agents;
  const isPaused = new Map<string, boolean>();
  await callTemporal(backend, async ({ schedule }) => {
    for await (const each of schedule.list({ pageSize: PAGE_SIZE })) isPaused.set(each.scheduleId, each.state.paused);
  });
  const suspects = agents.filter(({ taskQueue, id, paused }) => isPaused.get(scheduleId(taskQueue, id)) !== paused);
  return [...new Set([...suspects, ...inTurn])];
}

// What a deploy does to the agents' Schedules and due times.
import pLimit from 'p-limit';
import type { Backend } from '../../client/kernel/base/backend.js';
import { requireNamespace } from '../../client/kernel/base/namespaces.js';
import { listScheduleIds } from '../../client/passes/schedule-lists.js';
import { writeSchedule } from '../../client/passes/schedule-writes.js';
import { deleteSchedule, syncSchedule } from '../../client/passes/schedules.js';
import type { ConfigLoader } from '../../core/kernel/agents/config-fingerprints.js';
import { digest } from '../../core/kernel/base/ids.js';
import { scheduleId } from '../../core/passes/schedules.js';
import { hasPasses } from '../../core/passes/settings.js';
import { listAgents, listRetiredAgents, type AgentRow } from '../../store/kernel/agents/agents.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { changeAgent, markSynced, requestSync } from '../../store/passes/agents.js';
import { rescheduleAgent } from '../../store/passes/states.js';
import { refreshZones } from '../../store/passes/zones.js';
import type { PublishedAgent, WorkerContext } from '../kernel/feature.js';

/** How many Schedules are written at once. Up to this many are all compared and synced before the worker takes jobs. */
const AT_ONCE = 20;

/** Raises the agent's version only if its Schedule must change, so that most deploys write none. */
export async function publishingAgent(sql: Sql, { agent, before }: PublishedAgent): Promise<void> {
  const hasSchedule = hasPasses(agent.info);
  if (!before) return hasSchedule ? undefined : markSynced(sql, agent);
  const isRescheduled = digest(agent.info.schedule) !== digest(before.info.schedule);
  const isAlike = hasSchedule === hasPasses(before.info) && agent.info.scope === before.info.scope;
  if (isRescheduled || !isAlike || before.retiredAt) await changeAgent(sql, agent, {});
  if (isRescheduled) await rescheduleAgent(sql, agent);
}

/**
 * Temporal takes several milliseconds for each Schedule. So with many, a worker takes jobs first, and then the waker syncs
 * those that changed. A program may use a Schedule as soon as `startWorker` resolves, so there they are written first.
 */
export async function writeSchedules(
  { backend, services: { config } }: WorkerContext,
  published: PublishedAgent[],
  loader: ConfigLoader,
): Promise<void> {
  const { db } = backend;
  for (const agent of await listRetiredAgents(db)) {
    if (agent.taskQueue !== config.name || isSynced(agent)) continue;
    await deleteSchedule(backend, agent);
    await markSynced(db, agent);
  }
  const scheduled = published.map(({ agent }) => agent).filter(({ info }) => hasPasses(info));
  await transact(db, (sql) => refreshZones(sql, scheduled), 'isolation level read committed');
  if (scheduled.length > AT_ONCE) await requestSync(db, await findMissing(backend, scheduled.filter(isSynced)));

  const ids = new Set(published.map(({ agent }) => agent.id));
  const agents = (await listAgents(db)).filter((each) => ids.has(each.id) && (hasPasses(each.info) || !isSynced(each)));
  const due = scheduled.length > AT_ONCE ? agents.filter((agent) => !isSynced(agent)) : agents;
  if (due.length <= AT_ONCE) return forEach(due, (agent) => syncSchedule(backend, agent));
  if (loader !== 'program') return;
  await requireNamespace(backend, config.name);
  await forEach(due, (agent) => (hasPasses(agent.info) ? writeSchedule : deleteSchedule)(backend, agent));
}

function isSynced({ version, syncedVersion }: AgentRow): boolean {
  return version === syncedVersion;
}

/** Where Schedules cannot be listed, any of them may be missing. */
async function findMissing(backend: Backend, agents: AgentRow[]): Promise<AgentRow[]> {
  if (agents.length === 0) return [];
  const listed = await listScheduleIds(backend).catch(() => new Set());
  return agents.filter(({ taskQueue, id }) => !listed.has(scheduleId(taskQueue, id)));
}

/** After a failure it waits for the rest, because the caller may try again or close its connections. */
async function forEach(agents: AgentRow[], work: (agent: AgentRow) => Promise<unknown>): Promise<void> {
  const limit = pLimit(AT_ONCE);
  let hasFailed = false;
  const steps = agents.map((agent) => limit(() => hasFailed || work(agent)));
  await Promise.all(steps).finally(() => {
    hasFailed = true;
    return Promise.allSettled(steps);
  });
}

// Keeps an agent's Temporal Schedule in sync with its row. Postgres owns the times, and Temporal owns the paused state.
import { ScheduleNotFoundError, type ScheduleDescription } from '@temporalio/client';
import type { SweepInput } from '../../core/passes/protocol.js';
import { scheduleId } from '../../core/passes/schedules.js';
import { hasPasses } from '../../core/passes/settings.js';
import { findAgent, type AgentRow } from '../../store/kernel/agents/agents.js';
import { reportLoss } from '../../store/kernel/jobs/namespaces.js';
import { changeAgent, markSynced, markUpdated, setPaused } from '../../store/passes/agents.js';
import { hasDueUsers } from '../../store/passes/sweeps.js';
import { callTemporal, ignoreTemporalDown, type Backend } from '../kernel/base/backend.js';
import { repairInNamespace, requireNamespace } from '../kernel/base/namespaces.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { isAsWanted, sweepId, wantedSchedule } from './schedule-options.js';
import { isOutdated, writeSchedule } from './schedule-writes.js';

/** Idempotent, so any process may call it. */
export async function syncSchedule(backend: Backend, agent: AgentRow): Promise<void> {
  if (!hasPasses(agent.info)) {
    await deleteSchedule(backend, agent);
    return markSynced(backend.db, agent);
  }
  await requireNamespace(backend, agent.taskQueue);
  const written = await writeSchedule(backend, agent);
  if (!written) return;
  const { paused, isCreated } = written;
  // Users who have had no pass yet are due now. So are those whose time came while the Schedule was paused, or lacked it.
  if (agent.info.schedule && !paused && (await hasDueUsers(backend.db, agent))) await startSweep(backend, agent, 'due');
  await (isCreated ? markSynced : markUpdated)(backend.db, agent);
}

/** Does nothing if one of this kind is running. */
export async function startSweep(backend: Backend, agent: AgentRow, kind: 'due' | 'wakes'): Promise<void> {
  const { id, taskQueue } = agent;
  await requireNamespace(backend, taskQueue);
  await callTemporal(backend, ({ workflow }) =>
    workflow.start('sweep', {
      workflowId: sweepId(agent, kind),
      workflowIdConflictPolicy: 'USE_EXISTING',
      taskQueue,
      args: [{ agent: id, [kind]: true } satisfies SweepInput],
      staticSummary: `Look for work for \`${id}\` between its ticks`,
    }),
  );
}

function ignoreMissing(error: unknown): undefined {
  if (error instanceof ScheduleNotFoundError) return undefined;
  throw error;
}

export async function deleteSchedule(backend: Backend, { id, taskQueue }: AgentRow): Promise<void> {
  await requireNamespace(backend, taskQueue);
  await callTemporal(backend, ({ schedule }) => schedule.getHandle(scheduleId(taskQueue, id)).delete()).catch(
    ignoreMissing,
  );
}

/** Concurrent calls share one request, because Temporal rejects parallel queries to a busy Schedule. */
function describeSchedule(backend: Backend, { id, taskQueue }: AgentRow): Promise<ScheduleDescription | undefined> {
  const name = scheduleId(taskQueue, id);
  return backend.scheduleReads.read(name, () =>
    callTemporal(backend, ({ schedule }) => schedule.getHandle(name).describe()).catch(ignoreMissing),
  );
}

/** Has a worker write a missing or outdated Schedule again, with the paused state that was last seen. */
async function requestRewrite(backend: Backend, agent: AgentRow): Promise<AgentRow> {
  const { id, taskQueue } = agent;
  const changed = await repairInNamespace(backend, taskQueue, async (sql) => {
    const current = await findAgent(sql, id, { lock: true });
    if (current?.version !== agent.version || current.syncedVersion !== agent.syncedVersion) return current;
    await changeAgent(sql, current, { pauseWanted: current.paused });
    const message = `The Schedule of ${id} was missing or out of date, and is written again from the database. Jobs may be affected too: each has \`recovered\` in its log. To stop an agent's passes, run \`longwatch agents disable\`.`;
    await reportLoss(sql, { taskQueue, title: 'Temporal lost a Schedule', message }, 'part', backend.lifecycle);
    return current;
  });
  return changed ?? agent;
}

/** Returns the agent with its paused state from Temporal, where an operator may have changed it. Repairs a lost Schedule. */
export async function withPauseFromTemporal(
  backend: Backend,
  agent: AgentRow,
  describe = () => describeSchedule(backend, agent),
): Promise<AgentRow> {
  if (!hasPasses(agent.info) || agent.version !== agent.syncedVersion) return agent;
  const described = await describe();
  if (!described || isOutdated(described, agent)) return requestRewrite(backend, agent);
  if (described.state.paused === agent.paused) return agent;
  await requireNamespace(backend, agent.taskQueue);
  const changed = await transact(backend.db, async (sql) => {
    const current = await findAgent(sql, agent.id, { lock: true });
    if (current?.version !== agent.version) return current;
    await setPaused(sql, current, described.state.paused);
    // A new version in the Schedule shows later whether Temporal has gone back to before this change.
    await changeAgent(sql, current, {});
    return current;
  });
  if (changed) await syncSchedule(backend, changed).catch(ignoreTemporalDown);
  return changed ?? agent;
}

/** Saves the Schedule's paused state, and writes it again if it is lost, edited or due for new times. */
export async function checkSchedule(backend: Backend, agent: AgentRow): Promise<void> {
  if (!hasPasses(agent.info) || agent.version !== agent.syncedVersion) return;
  const described = await describeSchedule(backend, agent);
  await withPauseFromTemporal(backend, agent, async () => described);
  if (!described || isAsWanted(described, wantedSchedule(agent))) return;
  // Raising the version would let an older worker write the Schedule, with times for every zone.
  const current = await findAgent(backend.db, agent.id);
  if (current?.version === agent.version) await syncSchedule(backend, current);
}

/** Whether the agent is paused, and whether a person started the sweep with this run id by triggering the Schedule. */
export async function readSchedule(backend: Backend, agent: AgentRow, runId: string) {
  const described = await describeSchedule(backend, agent);
  const { paused } = await withPauseFromTemporal(backend, agent, async () => described);
  const action = described?.raw.info?.recentActions?.find((each) => each.startWorkflowResult?.runId === runId);
  // A Schedule fires only on whole seconds, so a fraction of a second means that a person triggered it.
  return { isPaused: paused, wasTriggered: Boolean(action?.scheduleTime?.nanos) };
}

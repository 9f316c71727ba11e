// Keeps an agent's row and its Temporal Schedule in step. Postgres has the times, and Temporal whether it is paused.
import {
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type ScheduleDescription,
  type ScheduleOptions,
} from '@temporalio/client';
import type { SweepInput } from '../../core/passes/protocol.js';
import { scheduleId, ticksOf } from '../../core/passes/schedules.js';
import { hasPasses } from '../../core/passes/settings.js';
import { findAgent, type AgentRow } from '../../store/kernel/agents/agents.js';
import { markSynced, setPaused } from '../../store/passes/agents.js';
import { askTemporal, type Backend } from '../kernel/base/backend.js';
import { transact } from '../../store/kernel/base/transactions.js';

export function sweepId({ taskQueue, id }: AgentRow, kind?: string): string {
  return ['sweep', taskQueue, id, kind].filter(Boolean).join('-');
}

/** May be done again, by anyone. */
export async function syncSchedule(backend: Backend, agent: AgentRow): Promise<void> {
  await (hasPasses(agent.info) ? putSchedule(backend, agent) : deleteSchedule(backend, agent));
  await markSynced(backend.db, agent);
}

/** An agent that only wakes for events has a Schedule with no times, so that it too can be paused and triggered. */
async function putSchedule(backend: Backend, agent: AgentRow): Promise<void> {
  const { id, taskQueue, anchor, paused, pauseWanted, suspension, info } = agent;
  const { schedule } = info;
  const ticks = schedule ? ticksOf(schedule, anchor) : [];
  const when = !schedule
    ? 'when events come'
    : 'every' in schedule
      ? `every ${schedule.every}`
      : `at \`${schedule.cron}\``;
  const wanted = {
    spec: { intervals: ticks.map(({ everyMs, offsetMs }) => ({ every: everyMs, offset: offsetMs })) },
    action: {
      type: 'startWorkflow',
      workflowType: 'sweep',
      workflowId: sweepId(agent),
      taskQueue,
      args: [{ agent: id, ticks } satisfies SweepInput],
      staticSummary: `Look for work for \`${id}\`, due ${when}`,
    },
    // Due times are in Postgres, so after an outage of any length the last missed tick is all that is needed.
    policies: { overlap: 'BUFFER_ONE', catchupWindow: Math.max(10_000, ...ticks.map(({ everyMs }) => everyMs)) },
  } satisfies Partial<ScheduleOptions>;
  const note = suspension
    ? `Suspended: passes kept failing with ${suspension.code}.`
    : paused
      ? 'Disabled in Longwatch.'
      : '';

  const name = scheduleId(taskQueue, id);
  const { hadTimes, isPaused } = await askTemporal(backend, async ({ schedule: schedules }) => {
    try {
      await schedules.create({ scheduleId: name, ...wanted, state: { paused, note } });
      return { hadTimes: false, isPaused: paused };
    } catch (error) {
      if (!(error instanceof ScheduleAlreadyRunning)) throw error;
      const handle = schedules.getHandle(name);
      const before = await handle.describe();
      // Unless we were asked to change it, the state stays: a Schedule that someone paused is still paused after a deploy.
      const state = pauseWanted === null ? before.state : { ...before.state, paused: pauseWanted, note };
      await handle.update(() => ({ ...wanted, state }));
      return { hadTimes: Boolean(before.spec.intervals?.length), isPaused: state.paused };
    }
  });
  // Whoever it has never run for is due now. An agent may also have been disabled before its first sweep reached them.
  if (schedule && !isPaused && (!hadTimes || pauseWanted === false || agent.syncedVersion === 0))
    await startSweep(backend, agent, 'due');
}

/** Does nothing if one of this kind is running. */
export async function startSweep(backend: Backend, agent: AgentRow, kind: 'due' | 'wakes'): Promise<void> {
  const { id, taskQueue } = agent;
  await askTemporal(backend, ({ workflow }) =>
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
  await askTemporal(backend, ({ schedule }) => schedule.getHandle(scheduleId(taskQueue, id)).delete()).catch(
    ignoreMissing,
  );
}

/** Temporal answers by a query, and turns away all but one of those that come while the Schedule is at work. */
function describeSchedule(backend: Backend, name: string): Promise<ScheduleDescription | undefined> {
  return backend.scheduleReads.read(name, () =>
    askTemporal(backend, ({ schedule }) => schedule.getHandle(name).describe()).catch(ignoreMissing),
  );
}

/** Gives the agent with what Temporal says of its pause, where someone may have changed it by hand. */
export async function withPauseFromTemporal(backend: Backend, agent: AgentRow): Promise<AgentRow> {
  if (!hasPasses(agent.info) || agent.version !== agent.syncedVersion) return agent;
  const described = await describeSchedule(backend, scheduleId(agent.taskQueue, agent.id));
  // A Schedule that someone deleted stops everything too, but only until a worker starts and makes it anew.
  if (!described) return { ...agent, paused: true };
  if (described.state.paused === agent.paused) return agent;
  return transact(backend.db, async (sql) => {
    const current = await findAgent(sql, agent.id, { lock: true });
    if (current?.version === agent.version) await setPaused(sql, current, described.state.paused);
    return current ?? agent;
  });
}

import { ScheduleAlreadyRunning, ScheduleNotFoundError, type ScheduleOptions } from '@temporalio/client';
import { askTemporal, type Backend } from '../client/backend.js';
import type { AgentInfo } from '../core/agents.js';
import type { ReadyConfig } from '../core/config.js';
import type { Schedule } from '../core/definitions.js';
import { digest } from '../core/ids.js';
import { scheduleId, ticksOf } from '../core/schedules.js';
import { listAgents, publishAgent, removeAgent, type AgentRow } from '../store/agents.js';
import { publishPolicy } from '../store/policies.js';
import { forgetDueTimes } from '../store/schedules.js';

/** Makes Postgres's list of agents and its policy, and Temporal's Schedules, say what the config says. */
export async function publish(backend: Backend, config: ReadyConfig, infos: AgentInfo[]): Promise<void> {
  await publishPolicy(backend.db, config.name, config.policy);
  // A Schedule is deleted before the row that tells of it, so that a crash in between leaves none forgotten.
  for (const before of await listAgents(backend.db)) {
    const now = config.agents.get(before.id)?.info;
    const isOurs = before.taskQueue === config.name;
    if (isOurs && before.info.schedule && !now?.schedule) await deleteSchedule(backend, before);
    if (isOurs && !now) await removeAgent(backend.db, before.id);
    if (now && (!isOurs || digest(now.schedule) !== digest(before.info.schedule)))
      await forgetDueTimes(backend.db, before.id);
  }
  for (const info of infos) {
    const agent = await publishAgent(backend.db, config.name, info);
    if (info.schedule) await putSchedule(backend, agent, info.schedule);
  }
}

async function putSchedule(backend: Backend, { id, taskQueue, anchor }: AgentRow, schedule: Schedule): Promise<void> {
  const ticks = ticksOf(schedule, anchor);
  const when = 'every' in schedule ? `every ${schedule.every}` : `at \`${schedule.cron}\``;
  const wanted = {
    spec: { intervals: ticks.map(({ everyMs, offsetMs }) => ({ every: everyMs, offset: offsetMs })) },
    action: {
      type: 'startWorkflow',
      workflowType: 'sweep',
      workflowId: `sweep-${taskQueue}-${id}`,
      taskQueue,
      args: [{ agent: id }],
      staticSummary: `Look for work for \`${id}\`, due ${when}`,
    },
    // Due times are in Postgres, so after an outage of any length the last missed tick is all that is needed.
    policies: { overlap: 'BUFFER_ONE', catchupWindow: Math.max(10_000, ...ticks.map(({ everyMs }) => everyMs)) },
  } satisfies Partial<ScheduleOptions>;

  const name = scheduleId(taskQueue, id);
  await askTemporal(backend, async ({ schedule: schedules }) => {
    try {
      await schedules.create({ scheduleId: name, ...wanted, state: { triggerImmediately: true } });
    } catch (error) {
      if (!(error instanceof ScheduleAlreadyRunning)) throw error;
      // The state stays, so a Schedule that someone paused is still paused after a deploy.
      await schedules.getHandle(name).update(({ state }) => ({ ...wanted, state }));
    }
  });
}

async function deleteSchedule(backend: Backend, { id, taskQueue }: AgentRow): Promise<void> {
  try {
    await askTemporal(backend, ({ schedule }) => schedule.getHandle(scheduleId(taskQueue, id)).delete());
  } catch (error) {
    if (!(error instanceof ScheduleNotFoundError)) throw error;
  }
}

// What an agent's Temporal Schedule should be, and whether it is.
import { isDeepStrictEqual } from 'node:util';
import { MONTHS, type ScheduleDescription, type ScheduleOptions, type ScheduleSpec } from '@temporalio/client';
import { calendarsOf, type Calendar } from '../../core/passes/calendars.js';
import type { SweepInput } from '../../core/passes/protocol.js';
import { CLOCK_CHANGES, ticksOf, type Tick } from '../../core/passes/schedules.js';
import { isKnownZone } from '../../core/passes/zone-offsets.js';
import type { AgentRow } from '../../store/kernel/agents/agents.js';

/** Temporal deletes a Schedule that has no times a week after its last change, so such a one is written again sooner. */
const RENEW_EMPTY_MS = 3 * 86_400_000;

export function sweepId({ taskQueue, id }: AgentRow, kind?: string): string {
  return ['sweep', taskQueue, id, kind].filter(Boolean).join('-');
}

export type WantedSchedule = ReturnType<typeof wantedSchedule>;

/** An agent that only wakes for events has a Schedule with no times, so that it too can be paused and triggered. */
export function wantedSchedule(agent: AgentRow) {
  const { id, taskQueue, anchor, info } = agent;
  const { schedule } = info;
  const ticks = schedule ? ticksOf(schedule, anchor) : [];
  const mayFireAt = schedule && 'cron' in schedule ? [...ticks, CLOCK_CHANGES] : ticks;
  const when = !schedule
    ? 'when events come'
    : 'every' in schedule
      ? `every ${schedule.every}`
      : `at \`${schedule.cron}\``;
  return {
    spec: timesOf(agent, ticks),
    action: {
      type: 'startWorkflow',
      workflowType: 'sweep',
      workflowId: sweepId(agent),
      taskQueue,
      args: [{ agent: id, ticks: mayFireAt } satisfies SweepInput],
      memo: { longwatchVersion: agent.version },
      staticSummary: `Look for work for \`${id}\`, due ${when}`,
    },
    // Due times are in Postgres, and a worker sweeps those who are overdue. So no earlier missed tick is needed.
    policies: {
      overlap: 'BUFFER_ONE',
      catchupWindow: Math.max(10_000, ...ticks.map(({ everyMs }) => everyMs)),
      pauseOnFailure: false,
    },
  } satisfies Partial<ScheduleOptions>;
}

function timesOf({ info: { schedule }, scheduleZones: zones }: AgentRow, ticks: Tick[]) {
  if (zones?.length === 0) return { intervals: [], calendars: [] };
  if (zones?.every(isKnownZone) && schedule && 'cron' in schedule)
    return { intervals: [], calendars: calendarsOf(schedule.cron, zones, new Date()).map(toCalendarSpec) };
  return { intervals: ticks.map(({ everyMs, offsetMs }) => ({ every: everyMs, offset: offsetMs })), calendars: [] };
}

/** Has every field, in the form in which Temporal describes it, so that the two can be compared. */
function toCalendarSpec({ year, months, days, hours, minutes }: Calendar) {
  const monthName = (month: number) => MONTHS[month] ?? 'JANUARY';
  return {
    second: toRanges([0]),
    minute: toRanges(minutes),
    hour: toRanges(hours),
    dayOfMonth: toRanges(days),
    month: toRanges(months).map(({ start, end, step }) => ({ start: monthName(start), end: monthName(end), step })),
    year: toRanges(year === undefined ? [] : [year]),
    dayOfWeek: [{ start: 'SUNDAY', end: 'SATURDAY', step: 1 }],
    comment: '',
  } satisfies NonNullable<ScheduleSpec['calendars']>[number];
}

function toRanges(ascending: number[]) {
  const ranges: { start: number; end: number; step: number }[] = [];
  for (const value of ascending) {
    const last = ranges.at(-1);
    if (last?.end === value - 1) last.end = value;
    else ranges.push({ start: value, end: value, step: 1 });
  }
  return ranges;
}

/** False if someone edited the Schedule, an older build wrote it, or its times must be renewed. Its paused state does not count. */
export function isAsWanted({ spec, action, policies, info }: ScheduleDescription, wanted: WantedSchedule): boolean {
  const { intervals = [], calendars = [], skip = [], startAt, endAt, jitter, timezone } = spec;
  const age = Date.now() - (info.lastUpdatedAt ?? info.createdAt).getTime();
  if (intervals.length + calendars.length === 0 && age > RENEW_EMPTY_MS) return false;
  if (skip.length > 0 || startAt || endAt || jitter || timezone) return false;
  const { type, workflowType, workflowId, taskQueue, args, memo, staticSummary } = action;
  const described = {
    // Temporal leaves out an offset of 0.
    spec: { intervals: intervals.map(({ every, offset }) => ({ every, offset: offset || 0 })), calendars },
    action: { type, workflowType, workflowId, taskQueue, args, memo, staticSummary },
    policies,
  };
  return isDeepStrictEqual(structuredClone(described), wanted);
}

/** The agent's `version` when the Schedule was written. NaN if an older build wrote none. */
export function versionOf({ action }: ScheduleDescription): number {
  return Number(action.memo?.longwatchVersion);
}

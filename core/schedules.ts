import { Cron } from 'croner';
import { z } from 'zod';
import type { Schedule } from './definitions.js';
import { duration, toMs } from './durations.js';

function isCron(cron: string): boolean {
  try {
    return /^\s*(@\w+|\S+(\s+\S+){4})\s*$/.test(cron) && new Cron(cron, { timezone: 'UTC' }).nextRun() !== null;
  } catch {
    return false;
  }
}

export const scheduleSchema = z
  .strictObject(
    {
      every: duration('1s', '365d')
        .refine((every) => !(toMs(every) % 1000), 'must be a whole number of seconds')
        .optional(),
      cron: z.string().refine(isCron, "must be a five-field cron expression such as '0 7 * * 1-5'").optional(),
    },
    "must be { every: '15m' } or { cron: '0 7 * * 1-5' }",
  )
  .refine(({ every, cron }) => (every === undefined) !== (cron === undefined), {
    error: "must have either every, such as '15m', or cron, such as '0 7 * * 1-5'",
  });

/** The first due time after `now`. Intervals count from `anchor`, so a late pass does not delay the next. */
export function nextDue(schedule: Schedule, anchor: Date, timeZone: string, now: Date): Date | null {
  if ('cron' in schedule) return new Cron(schedule.cron, { timezone: timeZone }).nextRun(now);
  const every = toMs(schedule.every);
  return new Date(anchor.getTime() + (Math.floor((now.getTime() - anchor.getTime()) / every) + 1) * every);
}

export interface Tick {
  everyMs: number;
  offsetMs: number;
}

const QUARTER_HOUR = 15 * 60_000;

/**
 * When the agent's one Temporal Schedule fires: at every moment at which a user in any zone could come due. A time that
 * a clock change skips comes due at the change, and is served by the next tick.
 */
export function ticksOf(schedule: Schedule, anchor: Date): Tick[] {
  if ('every' in schedule) {
    const everyMs = toMs(schedule.every);
    return [{ everyMs, offsetMs: anchor.getTime() % everyMs }];
  }
  // Zones differ by whole quarter hours, so only the minute within the quarter matters. Sixty runs cover every minute.
  const runs = new Cron(schedule.cron, { timezone: 'UTC' }).nextRuns(60, new Date(0));
  const offsets = new Set(runs.map((run) => run.getTime() % QUARTER_HOUR));
  return [...offsets].toSorted((a, b) => a - b).map((offsetMs) => ({ everyMs: QUARTER_HOUR, offsetMs }));
}

export function isTick(ticks: Tick[], time: number): boolean {
  return ticks.some(({ everyMs, offsetMs }) => time % everyMs === offsetMs);
}

export function scheduleId(installation: string, agent: string): string {
  return `${installation}/${agent}`;
}

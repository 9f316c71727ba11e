import { z } from 'zod';
import { findCronProblem, openCron, splitCron } from './cron.js';
import { duration, toMs, type Duration } from '../kernel/base/durations.js';

export type Schedule =
  | {
      /** The time between passes, in whole seconds, such as `'15m'`. */
      every: Duration;
    }
  | {
      /** A cron expression such as `'0 7 * * 1-5'`, read in each user's time zone. */
      cron: string;
    };

const MAX_CRON_CHARS = 1000;

const cronSchema = z
  .string()
  .max(MAX_CRON_CHARS, { error: `must be at most ${MAX_CRON_CHARS} characters`, abort: true })
  .superRefine((expression, ctx) => {
    const problem = findCronProblem(expression);
    if (problem) ctx.addIssue(problem);
  });

export const scheduleSchema = z
  .strictObject(
    {
      every: duration('1s', '365d')
        .refine((every) => !(toMs(every) % 1000), 'must be a whole number of seconds')
        .optional(),
      cron: cronSchema.optional(),
    },
    "must be { every: '15m' } or { cron: '0 7 * * 1-5' }",
  )
  .refine(({ every, cron }) => (every === undefined) !== (cron === undefined), {
    error: "must have either every, such as '15m', or cron, such as '0 7 * * 1-5'",
  });

/** The first due time after `now`. Intervals count from `anchor`, so a late pass does not delay the next. */
export function nextDue(schedule: Schedule, anchor: Date, timeZone: string, now: Date): Date | null {
  if ('cron' in schedule) return openCron(schedule.cron, timeZone).nextRun(now);
  const every = toMs(schedule.every);
  return new Date(anchor.getTime() + (Math.floor((now.getTime() - anchor.getTime()) / every) + 1) * every);
}

export interface Tick {
  everyMs: number;
  offsetMs: number;
}

const QUARTER_HOUR = 15 * 60_000;

/** Every moment at which a user in any zone could come due, apart from clock changes. */
export function ticksOf(schedule: Schedule, anchor: Date): Tick[] {
  if ('every' in schedule) {
    const everyMs = toMs(schedule.every);
    return [{ everyMs, offsetMs: anchor.getTime() % everyMs }];
  }
  // Zones differ by whole quarter hours, so only the minute within the quarter matters.
  const offsets = new Set(splitCron(schedule.cron).times.map((time) => (time * 60_000) % QUARTER_HOUR));
  return [...offsets].toSorted((a, b) => a - b).map((offsetMs) => ({ everyMs: QUARTER_HOUR, offsetMs }));
}

/** A time that a clock change skips comes due at the change, so a cron's Schedule may fire then too. */
export const CLOCK_CHANGES: Tick = { everyMs: QUARTER_HOUR, offsetMs: 0 };

export function isTick(ticks: Tick[], time: number): boolean {
  return ticks.some(({ everyMs, offsetMs }) => time % everyMs === offsetMs);
}

export function scheduleId(installation: string, agent: string): string {
  return `${installation}/${agent}`;
}

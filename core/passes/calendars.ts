// When a cron agent's Schedule fires. A Temporal Schedule has one time zone and no rule for clock changes, so the due
// times of all the users' zones are worked out here, and given to Temporal as dates and times in UTC.
import { openCron, splitCron } from './cron.js';
import { splitAtClockChanges, type Period } from './zone-offsets.js';

/** Matches each UTC time whose parts are all listed. Months count from 0. Without `year`, it matches in every year. */
export interface Calendar {
  year?: number;
  months: number[];
  days: number[];
  hours: number[];
  minutes: number[];
}

/** In minutes since 1970. */
type Span = Pick<Period, 'from' | 'to'>;

const DAY = 24 * 60;
const MINUTE_MS = 60_000;
const ALL_DAYS = Array.from({ length: 31 }, (_, at) => at + 1);
const MAX_CACHED = 2000;

const [knownCalendars, knownPeriods] = [new Map<string, Calendar[]>(), new Map<string, Period[]>()];

function cached<T>(known: Map<string, T>, key: unknown[], make: () => T): T {
  const text = JSON.stringify(key);
  const value = known.get(text) ?? make();
  if (known.size >= MAX_CACHED) known.clear();
  known.set(text, value);
  return value;
}

/**
 * Matches the times at which the expression is due in one of the zones, and no others, in this month and the next eleven.
 * The calendars name no year, so a Schedule that is not written again never runs out of times.
 */
export function calendarsOf(cron: string, zones: string[], now: Date): Calendar[] {
  const monthStart = (ahead: number) => Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + ahead) / MINUTE_MS;
  const span = { from: monthStart(0), to: monthStart(12) };
  return cached(knownCalendars, [cron, zones, span], () => {
    const hourly = listHours(markDueMinutes(cron, zones, span), span);
    if (hourly.length === 0) return listNextTimes(cron, zones, now);
    const monthly = merge(merge(hourly, 'hours'), 'days').map((calendar) => widenWholeMonth(calendar, span));
    return merge(monthly, 'months');
  });
}

/** One flag for each minute of the span. */
function markDueMinutes(cron: string, zones: string[], span: Span): Uint8Array {
  const due = new Uint8Array(span.to - span.from);
  // A typed array ignores a write outside its bounds.
  const mark = (minute: number) => void (due[minute - span.from] = 1);
  const pattern = splitCron(cron);

  for (const [zone, periods] of distinctZones(zones, span)) {
    for (const [at, { from, to, offset }] of periods.entries()) {
      // A clock change skips or repeats times, so Croner decides about the minutes that follow one.
      const settled = from + Math.abs(offset - (periods[at - 1]?.offset ?? offset));
      for (const minute of listDueMinutes(cron, zone, from, settled)) mark(minute);
      for (let day = Math.floor((from + offset) / DAY); day * DAY - offset < to; day++) {
        if (!pattern.hasDay(day)) continue;
        for (const time of pattern.times) {
          const minute = day * DAY + time - offset;
          if (minute >= settled && minute < to) mark(minute);
        }
      }
    }
  }
  return due;
}

/** One zone of each group whose clocks agree. The periods start a day early, in case a change comes just before the span. */
function distinctZones(zones: string[], { from, to }: Span): (readonly [string, Period[]])[] {
  const periodsOf = (zone: string) =>
    cached(knownPeriods, [zone, from], () => splitAtClockChanges(zone, from - DAY, to));
  const all = zones.map((zone) => [zone, periodsOf(zone)] as const);
  return [...new Map(all.map((each) => [JSON.stringify(each[1]), each])).values()];
}

function* listDueMinutes(cron: string, zone: string, from: number, to: number): Generator<number> {
  if (from === to) return;
  const times = openCron(cron, zone);
  for (let due = times.nextRun(new Date(from * MINUTE_MS - 1)); due && +due < to * MINUTE_MS; due = times.nextRun(due))
    yield +due / MINUTE_MS;
}

/** A calendar for each hour that has a due minute. */
function listHours(due: Uint8Array, span: Span): Calendar[] {
  const calendars: Calendar[] = [];
  for (let at = due.indexOf(1); at >= 0;) {
    const hour = at - (at % 60);
    const minutes: number[] = [];
    for (; at >= 0 && at < hour + 60; at = due.indexOf(1, at + 1)) minutes.push(at - hour);
    calendars.push({ ...calendarAt(new Date((span.from + hour) * MINUTE_MS)), minutes });
  }
  return calendars;
}

/** For an expression that is not due within a year, such as one for 29 February. */
function listNextTimes(cron: string, zones: string[], now: Date): Calendar[] {
  const times = new Set(zones.flatMap((zone) => openCron(cron, zone).nextRun(now)?.getTime() ?? []));
  return [...times].map((time) => ({ year: new Date(time).getUTCFullYear(), ...calendarAt(new Date(time)) }));
}

function calendarAt(time: Date): Calendar {
  const [months, days] = [[time.getUTCMonth()], [time.getUTCDate()]];
  return { months, days, hours: [time.getUTCHours()], minutes: [time.getUTCMinutes()] };
}

/** Joins the calendars that differ only in one field. */
function merge(calendars: Calendar[], field: 'hours' | 'days' | 'months'): Calendar[] {
  const merged = new Map<string, Calendar>();
  for (const calendar of calendars) {
    const key = JSON.stringify({ ...calendar, [field]: undefined });
    merged.set(key, { ...calendar, [field]: [...(merged.get(key)?.[field] ?? []), ...calendar[field]] });
  }
  return [...merged.values()].map((calendar) => ({ ...calendar, [field]: calendar[field].toSorted((a, b) => a - b) }));
}

/** Writes every day of one month as 1 to 31, so that months of different lengths can share a calendar. */
function widenWholeMonth(calendar: Calendar, span: Span): Calendar {
  const [start, [month = 0]] = [new Date(span.from * MINUTE_MS), calendar.months];
  const year = start.getUTCFullYear() + (month < start.getUTCMonth() ? 1 : 0);
  const length = new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
  return calendar.days.length === length ? { ...calendar, days: ALL_DAYS } : calendar;
}

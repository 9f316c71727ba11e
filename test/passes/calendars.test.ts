import assert from 'node:assert/strict';
import fc from 'fast-check';
import { calendarsOf, type Calendar } from '../../core/passes/calendars.js';
import { CLOCK_CHANGES, isTick, nextDue, ticksOf } from '../../core/passes/schedules.js';
import { check } from '../support/properties.js';

const [HOUR, DAY] = [3_600_000, 86_400_000];
const EPOCH = new Date(0);

/** The times after `from` and up to `to` that Temporal would match. */
function firings(calendars: Calendar[], from: number, to: number): number[] {
  const times = new Set<number>();
  for (let hour = from - (from % HOUR); hour <= to; hour += HOUR) {
    const at = new Date(hour);
    for (const { year = at.getUTCFullYear(), months, days, hours, minutes } of calendars) {
      const hasDay =
        year === at.getUTCFullYear() && months.includes(at.getUTCMonth()) && days.includes(at.getUTCDate());
      if (hasDay && hours.includes(at.getUTCHours())) for (const minute of minutes) times.add(hour + minute * 60_000);
    }
  }
  return [...times].filter((time) => time > from && time <= to).toSorted((a, b) => a - b);
}

/** The due times that sweeps would store for users in these zones. */
function dueTimes(cron: string, zones: string[], from: number, to: number): number[] {
  const times = new Set<number>();
  for (const zone of zones) {
    const after = (time: number) => +nextDue({ cron }, EPOCH, zone, new Date(time));
    for (let due = after(from); due <= to; due = after(due)) times.add(due);
  }
  return [...times].toSorted((a, b) => a - b);
}

/** These move their clocks by an hour, half an hour or two hours, and some at midnight. */
const CHANGES = {
  'America/New_York': ['2027-03-14', '2027-11-07'],
  'Europe/Berlin': ['2027-03-28', '2027-10-31'],
  'Australia/Lord_Howe': ['2027-04-04', '2027-10-03'],
  'Pacific/Chatham': ['2027-04-04', '2027-09-26'],
  'America/Santiago': ['2027-04-04', '2027-09-05'],
  'America/Havana': ['2027-03-14', '2027-11-07'],
  'Antarctica/Troll': ['2027-03-28', '2027-10-31'],
};

const anyZone = fc.constantFrom('UTC', ...Intl.supportedValuesOf('timeZone'));
const cronOf = (hours: string[], days: string[]) =>
  fc
    .tuple(fc.constantFrom('0', '20', '45', '15,50', '*/30'), fc.constantFrom(...hours), fc.constantFrom(...days))
    .map((fields) => fields.join(' '));

function assertExact(cron: string, zones: string[], writtenAt: number, from: number, to: number): void {
  const fired = firings(calendarsOf(cron, zones, new Date(writtenAt)), from, to);
  assert.deepEqual(fired, dueTimes(cron, zones, from, to));
  // A sweep takes any other time for a person's trigger.
  const ticks = [...ticksOf({ cron }, EPOCH), CLOCK_CHANGES];
  assert.ok(fired.every((time) => isTick(ticks, time)));
}

describe("a cron's Schedule", () => {
  it('fires at each due time of each zone, and at no other, for eleven months after it was written', () => {
    const days = ['* * *', '* * 1-5', 'L * *', '15W * *', '* * MON#1', '1 * MON', '1 * +MON', '29 2 *', '31 12 *'];
    const writtenAt = fc.integer({ min: Date.UTC(2026, 0), max: Date.UTC(2030, 0) });
    const zones = fc.uniqueArray(anyZone, { maxLength: 3 });
    return check(
      fc.property(cronOf(['0', '7', '23', '9,17'], days), zones, writtenAt, fc.nat(300), (cron, all, now, later) =>
        assertExact(cron, all, now, now + later * DAY, now + (later + 33) * DAY),
      ),
      60,
    );
  });

  it('does so as clocks go forward and back', () => {
    const change = fc.constantFrom(
      ...Object.entries(CHANGES).flatMap(([zone, days]) => days.map((day) => [zone, day])),
    );
    const cron = cronOf(['0', '1', '2', '3', '23', '1-3', '*'], ['* * *', '* * SUN']);
    return check(
      fc.property(cron, change, fc.nat(300), (expression, [zone, day], earlier) => {
        const from = Date.parse(day) - DAY;
        assertExact(expression, [zone], from - earlier * DAY, from, from + 2 * DAY);
      }),
      150,
    );
  });

  it('is one calendar that never runs out, for a daily time in zones that keep their clocks', () => {
    const [calendar, ...others] = calendarsOf('0 7 * * *', ['Asia/Tokyo', 'UTC'], new Date('2027-05-20'));
    const { year, months, days, hours, minutes } = calendar;
    assert.deepEqual([year, months.length, days.length, hours, minutes, others], [undefined, 12, 31, [7, 22], [0], []]);
  });

  it('has a due time that is more than a year away', () => {
    const now = Date.parse('2029-01-01');
    assertExact('0 7 29 2 *', ['Asia/Tokyo', 'UTC'], now, now, Date.parse('2032-03-01'));
  });
});

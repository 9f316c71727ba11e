import assert from 'node:assert/strict';
import fc from 'fast-check';
import { isTick, nextDue, scheduleSchema, ticksOf } from '../../core/passes/schedules.js';
import { check } from '../support/properties.js';

const EPOCH = new Date(0);
const problemWith = (cron: string) => scheduleSchema.safeParse({ cron }).error?.issues[0].message;

function dueTimes(cron: string, count: number, from = '2026-01-01T00:00Z', zone = 'UTC') {
  let now = new Date(from);
  return Array.from({ length: count }, () => (now = nextDue({ cron }, EPOCH, zone, now)));
}
const shown = (times: Date[]) => times.map((time) => time.toISOString().slice(5, 16)).join(' ');

describe('cron expressions as people write them', () => {
  // 1 January 2026 is a Thursday.
  for (const [cron, times] of [
    ['0 0/8 * * *', '01-01T08:00 01-01T16:00 01-02T00:00'],
    ['5/20 * * * *', '01-01T00:05 01-01T00:25 01-01T00:45 01-01T01:05'],
    ['0 9 * * FRI-MON', '01-02T09:00 01-03T09:00 01-04T09:00 01-05T09:00 01-09T09:00'],
    ['0 9 * * 6-0', '01-03T09:00 01-04T09:00 01-10T09:00'],
    ['0 9 * * 7-1', '01-04T09:00 01-05T09:00 01-11T09:00'],
    ['0 9 * * fri-tue/2', '01-02T09:00 01-04T09:00 01-06T09:00 01-09T09:00'],
    ['0 22-1,12 * * *', '01-01T01:00 01-01T12:00 01-01T22:00 01-01T23:00 01-02T00:00'],
    ['0 9 31-1 * *', '01-01T09:00 01-31T09:00 02-01T09:00 03-01T09:00'],
    ['0 9 1 DEC-FEB *', '01-01T09:00 02-01T09:00 12-01T09:00'],
    ['0 9 1 * +SAT-MON', '02-01T09:00 03-01T09:00 06-01T09:00'],
    ['0 9 * * Monday, tues', '01-05T09:00 01-06T09:00 01-12T09:00'],
    ['0 9 1 March,Sept ?', '03-01T09:00 09-01T09:00'],
    ['0 9 ? * 7', '01-04T09:00 01-11T09:00'],
    ['0 9 L * *', '01-31T09:00 02-28T09:00'],
    ['0 9 * * FRIL', '01-30T09:00 02-27T09:00'],
    ['0 9 * * Monday#1', '01-05T09:00 02-02T09:00'],
    [' 00\t07  * *\u00a0*\r\n', '01-01T07:00 01-02T07:00'],
    ['@Daily', '01-02T00:00 01-03T00:00'],
  ]) {
    it(`takes ${JSON.stringify(cron)}, and it comes due on a tick at the right times`, () => {
      assert.equal(problemWith(cron), undefined);
      const due = dueTimes(cron, times.split(' ').length);
      assert.equal(shown(due), times);
      assert.ok(due.every((time) => isTick(ticksOf({ cron }, EPOCH), +time)));
    });
  }

  it('comes due at the hours that a count round the clock gives, for any range and step', () =>
    check(
      fc.property(fc.nat(23), fc.nat(23), fc.integer({ min: 1, max: 24 }), (from, to, step) => {
        const hours = [];
        for (let hour = from; hour <= (to < from ? to + 24 : to); hour += step) hours.push(hour % 24);
        const due = dueTimes(`30 ${from}-${to}/${step} * * *`, hours.length + 1).map((time) => time.getUTCHours());
        hours.sort((a, b) => a - b);
        assert.deepEqual(due, [...hours, hours[0]]);
      }),
      60,
    ));

  it('runs each of a list of times once on the day of a clock change', () => {
    const inNewYork = (cron, from) => shown(dueTimes(cron, 2, from, 'America/New_York'));

    assert.equal(inNewYork('30 1,13 * * *', '2026-11-01T00:00Z'), '11-01T05:30 11-01T18:30');
    assert.equal(inNewYork('30 2,14 * * *', '2026-03-08T00:00Z'), '03-08T07:00 03-08T18:30');
  });

  for (const [cron, cause] of [
    ['0 0 30 2 *', /never comes due, because month 2 has no day 30/],
    ['0 0 31 APR,JUN *', /month APR,JUN has no day 31/],
    ['0 0 1 * +MON#2', /day 1 of month \* is never MON#2/],
    ['0 24 * * *', /the hour '24' is not valid. Write 0 to 23/],
    ['0 25-2 * * *', /the hour '25-2' is not valid/],
    ['0 7:30 * * *', /the hour '7:30' is not valid/],
    ['0 9 0 * *', /the day of the month '0' is not valid/],
    ['0 9 * MON *', /the month 'MON' is not valid/],
    ['0 9 * * Mondya', /the day of the week 'Mondya' is not valid/],
    ['*/90 * * * *', /the minute '\*\/90' must have a step from 1 to 60.*every/],
    ['0 22-2/0 * * *', /must have a step from 1 to 24/],
    ['0 7 * *', /has 4 fields/],
    ['0 0 7 * * ?', /has 6 fields.*seconds.*year/],
    ['@reboot', /'@reboot' is not one of @hourly/],
    ['@every 5m', /\{ every: /],
    ['CRON_TZ=Europe/Paris 0 7 * * *', /time zone/],
    [`${'1,'.repeat(500)}1 * * * *`, /at most 1000 characters/],
  ] as const) {
    it(`names what is wrong with ${cron.slice(0, 32)}`, () => assert.match(problemWith(cron), cause));
  }

  it('either names a problem or comes due on a tick, whatever is written', () => {
    const piece = fc.constantFrom(...'* * ? 0 1 2 7 30 31 - - / , # + L W : @ MON Friday feb'.split(' '));
    const field = fc.oneof(fc.constantFrom('*', '2'), fc.string({ unit: piece, minLength: 1, maxLength: 3 }));
    return check(
      fc.property(fc.array(field, { minLength: 5, maxLength: 5 }), (fields) => {
        const cron = fields.join(' ');
        return problemWith(cron) !== undefined || isTick(ticksOf({ cron }, EPOCH), +dueTimes(cron, 1)[0]);
      }),
      1000,
    );
  });
});

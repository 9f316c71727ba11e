import assert from 'node:assert/strict';
import fc from 'fast-check';
import { isTick, nextDue, scheduleSchema, ticksOf } from '../../core/passes/schedules.js';
import { check } from '../support/properties.js';

const MINUTE = 60_000;
const EPOCH = new Date(0);
const moment = fc.date({ min: new Date('2026-01-01'), max: new Date('2030-01-01'), noInvalidDate: true });
const seconds = fc.integer({ min: 1, max: 1_000_000 });

describe('interval schedules', () => {
  it('come due at the next whole interval from the anchor, however late they are asked', () =>
    check(
      fc.property(seconds, moment, moment, (every, anchor, now) => {
        const due = +nextDue({ every: `${every}s` }, anchor, 'UTC', now);
        return due > +now && due <= +now + every * 1000 && (due - +anchor) % (every * 1000) === 0;
      }),
    ));

  it('move on by one interval when asked at the due time itself, and tick only when due', () =>
    check(
      fc.property(seconds, moment, moment, (every, anchor, now) => {
        const schedule = { every: `${every}s` };
        const ticks = ticksOf(schedule, anchor);
        const due = nextDue(schedule, anchor, 'UTC', now);
        assert.equal(+nextDue(schedule, anchor, 'UTC', due), +due + every * 1000);
        assert.deepEqual([isTick(ticks, +due), isTick(ticks, +due + 1)], [true, false]);
      }),
    ));
});

describe('cron schedules', () => {
  it("come due in the user's time zone", () => {
    const friday = new Date('2026-07-03T12:00Z');
    const due = (zone) => nextDue({ cron: '0 7 * * 1-5' }, EPOCH, zone, friday);

    assert.deepEqual(due('America/Los_Angeles'), new Date('2026-07-03T14:00Z'));
    assert.deepEqual(due('Asia/Kathmandu'), new Date('2026-07-06T01:15Z'));
  });

  it('come due on a tick in every time zone', () => {
    const schedule = { cron: '7 9 * * *' };
    const ticks = ticksOf(schedule, EPOCH);

    assert.deepEqual(ticks, [{ everyMs: 15 * MINUTE, offsetMs: 7 * MINUTE }]);
    for (const zone of Intl.supportedValuesOf('timeZone')) {
      assert.ok(isTick(ticks, +nextDue(schedule, EPOCH, zone, new Date('2026-07-01'))), zone);
    }
  });

  it('come due on a tick whatever the expression', () => {
    const minutes = fc.oneof(
      fc.constantFrom('*', '*/7', '50-59'),
      fc.uniqueArray(fc.nat(59), { minLength: 1, maxLength: 4 }).map(String),
    );
    const rest = fc.constantFrom('* * * *', '2 * * *', '9-17 * * 1-5', '0 1 * *');
    const zones = fc.constantFrom(...Intl.supportedValuesOf('timeZone'));
    return check(
      fc.property(minutes, rest, zones, moment, (minute, others, zone, now) => {
        const schedule = { cron: `${minute} ${others}` };
        const due = nextDue(schedule, EPOCH, zone, now);
        return due > now && isTick(ticksOf(schedule, EPOCH), +due);
      }),
      40,
    );
  });

  // New York skips 02:00 to 03:00 on 8 March 2026, and has 01:00 to 02:00 twice on 1 November.
  for (const [what, cron, times] of [
    ['02:30 as clocks go forward', '30 2 * * *', ['03-07T07:30', '03-08T07:00', '03-09T06:30']],
    ['01:30 as clocks go forward', '30 1 * * *', ['03-07T06:30', '03-08T06:30', '03-09T05:30']],
    ['02:30 as clocks go back', '30 2 * * *', ['10-31T06:30', '11-01T07:30', '11-02T07:30']],
    ['01:30 as clocks go back', '30 1 * * *', ['10-31T05:30', '11-01T05:30', '11-02T06:30']],
  ] as const) {
    it(`come due once each local day at ${what}, whenever they are asked`, () => {
      const dues = times.map((time) => Date.parse(`2026-${time}Z`));
      const aroundChange = Array.from({ length: 37 }, (_, step) => dues[1] + (step - 18) * 10 * MINUTE);
      const asked = fc.integer({ min: dues[0], max: dues[2] - 1 });

      for (const now of [
        dues[0],
        dues[1] - 1,
        dues[1] + 1,
        ...aroundChange,
        ...fc.sample(asked, { seed: 1, numRuns: 20 }),
      ]) {
        const due = +nextDue({ cron }, EPOCH, 'America/New_York', new Date(now));
        assert.equal(
          due,
          dues.find((time) => time > now),
          `asked at ${new Date(now).toISOString()}`,
        );
      }
    });
  }

  it('are served once, by the first tick after the clock change, when it skips their time', () => {
    const schedule = { cron: '20 2 * * *' };
    const due = (now) => nextDue(schedule, EPOCH, 'America/New_York', new Date(now));
    const tick = Date.parse('2026-03-08T07:05Z');

    assert.deepEqual(due('2026-03-08T00:00Z'), new Date('2026-03-08T07:00Z'));
    assert.ok(isTick(ticksOf(schedule, EPOCH), tick));
    assert.deepEqual(due(tick), new Date('2026-03-09T06:20Z'));
  });
});

describe('scheduleSchema', () => {
  const isTaken = (schedule) => scheduleSchema.safeParse(schedule).success;

  it('takes five fields or a nickname', () => {
    for (const cron of ['0 7 * * 1-5', '*/5 * * * *', '0 0 29 2 *', '0 9 * JAN MON', '@daily'])
      assert.ok(isTaken({ cron }), cron);
  });

  it('refuses a cron that is malformed, has seconds, or never comes', () => {
    const crons = [
      '',
      '* * * *',
      '* * * * * *',
      '60 * * * *',
      '*/0 * * * *',
      '0 0 30 2 *',
      '@reboot',
      '2030-01-01T00:00:00',
    ];
    for (const cron of crons) assert.ok(!isTaken({ cron }), cron);
  });

  it('refuses part seconds, and both kinds at once', () => {
    assert.deepEqual([{ every: '2s' }, { every: '1500ms' }, { every: '2s', cron: '@daily' }].map(isTaken), [
      true,
      false,
      false,
    ]);
  });
});

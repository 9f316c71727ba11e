import assert from 'node:assert/strict';
import { until } from '../support/until.js';
import { passing } from './helpers.js';

const HOUR = 3_600_000;
const upTo = (count: number) => Array.from({ length: count }, (_, at) => at);

describe('cron schedules on the servers (scripted model)', () => {
  it("stores a wrapping range's due time in Postgres, and Temporal's Schedule fires at that time", async () => {
    const agent = { schedule: { cron: '0 0/8 * * *' }, hasWork: () => false };
    const lw = await passing(['Done.'], agent, { users: [{ id: 'ann', timeZone: 'Asia/Kathmandu' }] });
    await lw.swept();
    const dueOf = async (user: string) =>
      (await lw.db`select due_at from longwatch.pass_states where user_id = ${user}`)[0].dueAt as Date;
    assert.equal(+(await dueOf('admin')) % (8 * HOUR), 0);

    await lw.client.updateAgent('desk', { schedule: { cron: '7/30 22-2 * * FRI-MON' } });

    const due = await dueOf('ann');
    const local = due.toLocaleString('en-GB', { timeZone: 'Asia/Kathmandu', dateStyle: 'full', timeStyle: 'short' });
    assert.match(local, /^(Fri|Sat|Sun|Mon).* (22|23|00|01|02):[03]7$/);
    const { startTime } = await until(async () => {
      const around = { startTime: { seconds: +due / 1000 - 60 }, endTime: { seconds: +due / 1000 + 60 } };
      const request = { namespace: lw.temporal.options.namespace, scheduleId: lw.schedule.scheduleId, ...around };
      const times = await lw.temporal.workflowService.listScheduleMatchingTimes(request);
      return times.startTime.length > 0 && times;
    });
    assert.deepEqual(
      startTime.map(({ seconds }) => Number(seconds) * 1000),
      [+due],
    );
  });

  it('starts a pass from the Schedule of an expression that lists every value', async () => {
    const days = upTo(31).map((day) => day + 1);
    const cron = [
      upTo(60),
      upTo(24),
      days,
      days.slice(0, 12),
      'sunday,monday,tuesday,wednesday,thursday,friday,saturday',
    ].join(' ');
    let hasWork = false;
    const lw = await passing(['Done.'], { schedule: { cron }, hasWork: () => hasWork });
    await lw.swept();

    hasWork = true;
    await lw.schedule.trigger();

    assert.equal((await lw.endedPasses(1))[0].status, 'completed');
    await until(async () => (await lw.schedule.describe()).info.recentActions.length > 0, 10_000);
  });
});

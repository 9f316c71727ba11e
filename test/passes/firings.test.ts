import assert from 'node:assert/strict';
import { writeSchedule } from '../../client/passes/schedule-writes.js';
import { checkSchedule, syncSchedule } from '../../client/passes/schedules.js';
import { findAgent, listAgents } from '../../store/kernel/agents/agents.js';
import { markUpdated } from '../../store/passes/agents.js';
import { scriptedModel } from '../../testing/index.js';
import { sweepNewUsers, updateZones } from '../../workers/passes/schedule-checks.js';
import { afterTest } from '../support/cleanup.js';
import { installation } from '../support/longwatch.js';
import { lossesOf } from '../support/losses.js';
import { until } from '../support/until.js';
import { emptyDatabase, passing } from './helpers.js';

const DAILY = { schedule: { cron: '0 7 * * *' }, hasWork: () => false };

const isSynced = async ({ db }) =>
  (await db`select from longwatch.agents where version <> synced_version`).length === 0;

/** The UTC times at which Temporal says that the Schedule fires in a day, once it has heard of every change. */
async function timesOfDay(lw): Promise<string[]> {
  await until(() => isSynced(lw));
  const times: Date[] = (await lw.schedule.describe()).info.nextActionTimes;
  const day = times.filter((time) => +time < +times[0] + 86_400_000);
  return day.map((time) => time.toISOString().slice(11, 16)).toSorted();
}

async function timesAfterCheck(lw): Promise<string[]> {
  await updateZones(lw.backend, await listAgents(lw.db));
  return timesOfDay(lw);
}

describe("the times of an agent's Schedule (scripted model)", () => {
  it('follow the zones of the users who can be due, and leave it paused', async () => {
    const lw = await passing([], DAILY, { users: ['ann'] });
    assert.deepEqual(await timesOfDay(lw), ['07:00']);

    await lw.schedule.pause('For repairs.');
    await lw.client.createUser({ id: 'ken', timeZone: 'Asia/Tokyo' });
    assert.deepEqual(await timesOfDay(lw), ['07:00', '22:00']);
    await lw.client.updateUser('ken', { timeZone: 'Asia/Kathmandu' });
    assert.ok((await timesOfDay(lw)).includes('01:15'));
    assert.deepEqual(await timesAfterCheck(lw), ['01:15', '07:00']);
    await lw.client.as('ken').overrideAgent('desk', { schedule: { cron: '0 9 * * *' } });
    await lw.client.as('ann').overrideAgent('desk', { enabled: false });
    await lw.client.updateAgent('desk', { schedule: { cron: '30 8 * * *' } });
    assert.deepEqual(await timesOfDay(lw), ['08:30']);
    await lw.client.overrideAgent('desk', { enabled: false });
    assert.deepEqual(await timesAfterCheck(lw), []);
    await lw.client.as('ken').overrideAgent('desk', { schedule: null });
    assert.deepEqual(await timesOfDay(lw), ['02:45']);

    const { paused, note } = (await lw.schedule.describe()).state;
    assert.deepEqual([paused, note, await lossesOf(lw)], [true, 'For repairs.', []]);
  });

  it("replace an older build's quarter hours, and keep a pause that is made during the update", async () => {
    const lw = await passing([], DAILY);
    const agent = await findAgent(lw.db, 'desk');
    await writeSchedule(lw.backend, { ...agent, scheduleZones: null });
    assert.equal((await timesOfDay(lw)).length, 10);
    await checkSchedule(lw.backend, agent);
    assert.deepEqual(await timesOfDay(lw), ['07:00']);

    await lw.worker.stop();
    const service = lw.backend.temporal.workflowService;
    const update = service.updateSchedule.bind(service);
    service.updateSchedule = async (request) => {
      service.updateSchedule = update;
      await lw.schedule.pause();
      await lw.schedule.describe();
      return update(request);
    };
    await writeSchedule(lw.backend, { ...agent, scheduleZones: ['Asia/Tokyo'], version: agent.version + 1 });
    assert.deepEqual([await timesOfDay(lw), (await lw.schedule.describe()).state.paused], [['22:00'], true]);
  });

  it('keep the later of two overlapping syncs, and a pause, but follow a restored database', async () => {
    const lw = await passing([], DAILY);
    await lw.worker.stop();
    const earlier = await findAgent(lw.db, 'desk');
    await lw.client.createUser({ id: 'ken', timeZone: 'Asia/Tokyo' });
    await syncSchedule(lw.backend, await findAgent(lw.db, 'desk'));
    await lw.schedule.pause();

    // One earlier sync reaches Temporal late, and another reaches only Postgres late.
    await syncSchedule(lw.backend, { ...earlier, pauseWanted: false });
    await markUpdated(lw.db, earlier);

    assert.deepEqual([await isSynced(lw), (await findAgent(lw.db, 'desk')).pauseWanted], [true, null]);
    assert.deepEqual(await timesOfDay(lw), ['07:00', '22:00']);
    assert.deepEqual([(await lw.client.getAgent('desk')).enabled, await lossesOf(lw)], [false, []]);

    await lw.db`update longwatch.agents set version = ${earlier.version}, synced_version = 0, schedule_zones = '{UTC}'`;
    await syncSchedule(lw.backend, await findAgent(lw.db, 'desk'));
    assert.deepEqual(await timesOfDay(lw), ['07:00']);

    await writeSchedule(lw.backend, { ...earlier, scheduleZones: ['Mars/Olympus'] });
    assert.equal((await lw.schedule.describe()).spec.intervals[0].every, 15 * 60_000);
  });

  it('need no write for a new zone if they are an interval, and do not hold up a user whom no sweep has seen', async () => {
    const lw = await passing([], { ...DAILY, schedule: { every: '365d' } });
    await lw.swept();
    const agent = await findAgent(lw.db, 'desk');
    await lw.db`insert into longwatch.users (id, role, time_zone) values ('ken', 'admin', 'Asia/Tokyo')`;
    await updateZones(lw.backend, [agent]);
    const { version, scheduleZones } = await findAgent(lw.db, 'desk');
    assert.deepEqual([version, scheduleZones], [agent.version, ['Asia/Tokyo', 'UTC']]);

    // A sweep that is just ending takes the place of a new one, so this may need a second check.
    await until(async () => {
      await sweepNewUsers(lw.backend, agent);
      return (await lw.db`select from longwatch.pass_states where user_id = 'ken' and due_at > now()`).length;
    });
  });
});

describe('the Schedules of many agents (scripted model)', () => {
  it('exist when the worker has started, are not written by a deploy or a check that keeps them, and show a pause', async () => {
    const lw = await installation();
    await emptyDatabase(lw.db);
    await lw.client.createUser({ id: 'ann', timeZone: 'Europe/Berlin' });
    // The last is next due in 2044, so its times name a year.
    const schedules = [{ every: '1s' }, { every: '365d' }, { cron: '0 7 * * 1-5' }, { cron: '0 7 29 2 +MON' }];
    const agentAt = (n: number) => ({ ...DAILY, schedule: schedules[n] ?? DAILY.schedule, model: scriptedModel([]) });
    const ids = Array.from({ length: 21 }, (_, n) => `digest${n}`);
    const handles = ids.map((id) => lw.temporal.schedule.getHandle(`${lw.name}/${id}`));
    afterTest(() => Promise.allSettled(handles.map((handle) => handle.delete())));
    const deploy = (instructions: string) =>
      lw.work({
        agents: Object.fromEntries(ids.map((id, n) => [id, { ...agentAt(n), instructions }])),
      });
    const lastUpdates = () => Promise.all(handles.map(async (handle) => (await handle.describe()).info.lastUpdatedAt));

    const month = new Date().getUTCMonth();
    const first = await deploy('Old.');
    const created = await lastUpdates();
    await until(async () => (await lw.db`select from longwatch.pass_states where due_at is not null`).length === 42);
    await until(() => isSynced(lw));
    await first.stop();
    await deploy('New.');
    await Promise.all((await listAgents(lw.db)).map((agent) => checkSchedule(lw.backend, agent)));
    const updated = await lastUpdates();
    // A new month renews the times of every cron, which leaves the two intervals.
    const kept = new Date().getUTCMonth() === month ? ids.length : 2;
    assert.deepEqual([await isSynced(lw), updated.slice(0, kept)], [true, created.slice(0, kept)]);

    await handles[3].pause();
    const disabled = await until(async () => (await lw.client.listAgents()).items.find(({ enabled }) => !enabled));
    assert.equal(disabled.id, 'digest3');
  });
});

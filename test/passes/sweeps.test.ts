import assert from 'node:assert/strict';
import { sweepUsers } from '../../activities/passes/sweeps.js';
import { prepareConfig } from '../../core/features.js';
import { closeJob } from '../../store/kernel/jobs/closing.js';
import { lockJob } from '../../store/kernel/jobs/jobs.js';
import { needsSweep } from '../../store/passes/sweeps.js';
import { scriptedModel } from '../../testing/index.js';
import { publishAgents } from '../support/publish.js';
import { afterTest } from '../support/cleanup.js';
import { installation } from '../support/longwatch.js';
import { logger } from '../support/servers.js';
import { gate, until } from '../support/until.js';
import { emptyDatabase } from './helpers.js';
import { LIFECYCLE } from '../../store/features.js';
import { createFeatures } from '../../activities/features.js';

const MINUTE = 60_000;

/** A sweep's activity on real Postgres, fired at times of the test's choosing. Passes get a row, and no workflow. */
async function sweeper(agent, users = []) {
  const lw = await installation();
  await emptyDatabase(lw.db);
  await lw.db`
    insert into longwatch.users (id, role, time_zone)
    select id, 'member', zone from unnest(${users.map(({ id }) => id)}::text[], ${users.map(({ timeZone = 'UTC' }) => timeZone)}::text[]) u (id, zone)`;
  const config = prepareConfig(
    { name: lw.name, agents: { desk: { model: scriptedModel([]), instructions: '', ...agent } } },
    {},
  );
  const basics = { db: lw.db, config, log: logger };
  await publishAgents(lw.backend, config, [config.agents.get('desk').info]);
  await lw.temporal.schedule.getHandle(`${lw.name}/desk`).delete();
  const [{ anchor }] = await lw.db`select anchor from longwatch.agents`;

  const stop = new AbortController();
  afterTest(() => stop.abort());
  const started = [];
  const services = {
    ...basics,
    features: createFeatures(basics),
    lifecycle: LIFECYCLE,
    shutdown: stop.signal,
    draining: stop.signal,
    readSchedule: async ({ paused }) => ({ isPaused: paused, wasTriggered: false }),
    launch: async (job) => void started.push(job),
  };
  let sweeps = 0;
  async function sweep(request = {}, id = `sweep ${sweeps++}`) {
    const total = {};
    for (let after = ''; after !== null;) {
      const page = await sweepUsers(services, id, { agent: 'desk', after, ...request });
      for (const [key, count] of Object.entries(page.counts)) if (count > 0) total[key] = (total[key] ?? 0) + count;
      after = page.next;
    }
    return total;
  }
  const finish = async (jobs = started.splice(0)): Promise<string[]> => {
    for (const { id } of jobs)
      await lw.db.begin(async (sql) =>
        closeJob(sql, await lockJob(sql, id), { status: 'completed', error: null }, LIFECYCLE),
      );
    return jobs.map(({ userId }) => userId);
  };
  return { ...lw, started, sweep, finish, tick: (afterMs) => sweep({ scheduledAt: anchor.getTime() + afterMs }) };
}

const people = (count) => Array.from({ length: count }, (_, n) => ({ id: `u${String(n).padStart(4, '0')}` }));

describe('sweeps', () => {
  it('leaves no job and calls no model in 500 firings that find no work, and records each attempt', async () => {
    let asked = 0;
    const lw = await sweeper({ schedule: { every: '1m' }, hasWork: () => (asked++, false) }, people(2));

    for (let firing = 0; firing < 500; firing++) assert.deepEqual(await lw.tick(firing * MINUTE), { idle: 3 });

    assert.deepEqual([asked, lw.started, (await lw.db`select from longwatch.jobs`).length], [1500, [], 0]);
    assert.notEqual((await lw.client.getAgent('desk')).mine.checkedAt, null);
    assert.deepEqual(await lw.tick(499 * MINUTE), {}, 'nobody is due twice');
  });

  it('pages through the users, asking the batch form once a page', async () => {
    const pages = [];
    const whoHasWork = ({ users }) => (pages.push(users.length), ['u0007', 'u2099', 'nobody']);
    const lw = await sweeper({ schedule: { every: '1h' }, whoHasWork }, people(2100));

    assert.deepEqual(await lw.tick(0), { started: 2, idle: 2099 });
    assert.deepEqual(
      [pages, await lw.finish()],
      [
        [1000, 1000, 101],
        ['u0007', 'u2099'],
      ],
    );
  });

  it('gives each user one catch-up pass after eleven hours, a few at a time and in turn', async () => {
    const lw = await sweeper({ schedule: { every: '15m' }, passes: { concurrency: 3 } }, people(7));
    const served: string[] = [];
    await lw.db`insert into longwatch.pass_states (agent, user_id, due_at) select 'desk', id, now() - interval '11 hours' from longwatch.users`;

    // The missed tick and a look for what is overdue both fire.
    await Promise.all([lw.tick(0), lw.sweep({ wakes: true }), lw.tick(0)]);
    assert.equal(lw.started.length, 3);
    assert.deepEqual(await lw.sweep({ wakes: true }), {}, 'there is no room');
    served.push(...(await lw.finish()));
    await lw.client.createUser({ id: 'latecomer' });
    assert.deepEqual(await lw.sweep({ wakes: true }), { started: 3, queued: 1 });
    for (; lw.started.length > 0; await lw.sweep({ wakes: true })) {
      assert.ok(lw.started.length <= 3);
      served.push(...(await lw.finish()));
    }

    assert.deepEqual(served.toSorted(), ['admin', 'latecomer', ...people(7).map(({ id }) => id)]);
    assert.ok(served.indexOf('latecomer') >= 6);
  });

  it('runs a daily pass whose slot fell in a 90-second outage', async () => {
    const lw = await sweeper({ schedule: { cron: '0 7 * * *' } });
    await lw.db`insert into longwatch.pass_states (agent, user_id, due_at) values ('desk', 'admin', now() - interval '90 seconds')`;

    assert.deepEqual(await lw.sweep({ wakes: true }), { started: 1 });
    assert.match((await lw.client.getAgent('desk')).mine.lastPass.status, /running/);
  });

  for (const [cron, change] of [
    ['30 2 * * *', '2038-03-14'],
    ['30 1 * * *', '2038-03-14'],
    ['30 2 * * *', '2038-11-07'],
    ['30 1 * * *', '2038-11-07'],
  ]) {
    it(`runs ${cron} in New York once on each local day around ${change}`, async () => {
      const timeZone = 'America/New_York';
      const lw = await sweeper({ schedule: { cron }, hasWork: ({ user }) => user.id === 'ann' }, [
        { id: 'ann', timeZone },
      ]);
      const start = Date.parse(change) - 24 * 60 * MINUTE;
      await lw.sweep({ scheduledAt: start });
      await lw.finish();

      const days = [];
      for (let time = start; time < start + 60 * 60 * MINUTE; time += 15 * MINUTE) {
        await lw.sweep({ scheduledAt: time });
        for (const _ of await lw.finish())
          days.push(Number(new Date(time).toLocaleString('en', { timeZone, day: 'numeric' })));
      }

      const day = new Date(change).getUTCDate();
      assert.deepEqual(days, [day - 1, day, day + 1]);
    });
  }

  it('delays nobody for a hasWork that throws or hangs, acts on a late answer, and asks the thrower again soon', async () => {
    const late = gate();
    const answers = { u0000: () => late.opened.then(() => true), u0001: () => Promise.reject(new Error('down')) };
    const hasWork = ({ user }) => (answers[user.id] ?? (() => true))();
    const lw = await sweeper({ schedule: { every: '1w' }, hasWork, passes: { retryDelay: '50ms' } }, people(3));

    assert.deepEqual(await lw.tick(0), { started: 2, slow: 1, failed: 1 });
    assert.deepEqual((await lw.finish()).toSorted(), ['admin', 'u0002']);
    delete answers.u0001;
    await until(() => needsSweep(lw.db, 'desk'));
    assert.deepEqual(await lw.sweep({ wakes: true }), { started: 1 }, 'and the slow one is not asked twice');
    late.open();

    await until(() => lw.started.length === 2);
    assert.deepEqual(await lw.finish(), ['u0001', 'u0000']);
  });

  it('starts no second pass when its activity runs twice, and takes up the users of a sweep that died', async () => {
    const lw = await sweeper({ schedule: { every: '1w' } }, people(1));
    await lw.sweep({ user: 'admin' }, 'same');
    await lw.finish();
    assert.deepEqual(await lw.sweep({ user: 'admin' }, 'same'), { busy: 1 });

    await lw.db`insert into longwatch.pass_states (agent, user_id, checking_by, checking_until) values ('desk', 'u0000', 'dead', now() + interval '1 hour')`;
    assert.deepEqual([await lw.tick(0), await lw.sweep({ wakes: true })], [{}, {}]);
    await lw.db`update longwatch.pass_states set checking_until = now() where checking_by = 'dead'`;
    assert.deepEqual(await lw.sweep({ wakes: true }), { started: 1 });
  });

  it('holds a tick that waited through a change of settings to the settings, and keeps a change made while it looks', async () => {
    const asked = gate();
    const lw = await sweeper({ schedule: { every: '1w' }, hasWork: () => asked.opened.then(() => false) });
    afterTest(() => lw.temporal.schedule.getHandle(`${lw.name}/desk`).delete());
    const looking = lw.tick(0);
    await until(async () => (await lw.client.getAgent('desk')).mine.checkedAt);
    await lw.client.updateAgent('desk', { schedule: { every: '1h' } });
    asked.open();
    await looking;
    assert.ok(Date.parse((await lw.client.getAgent('desk')).mine.nextAt) <= Date.now() + 60 * MINUTE);

    const old = { scheduledAt: 7000, ticks: [{ everyMs: 7000, offsetMs: 0 }] };
    assert.deepEqual(await lw.sweep(old), {}, "an old schedule's tick is not a person's trigger");
    await lw.client.updateAgent('desk', { enabled: false });
    assert.deepEqual([await lw.tick(120 * MINUTE), await lw.sweep()], [{}, { idle: 1 }]);
  });

  it('runs an agent of the instance once, as admin, and starts no pass for a user whose daily cap is spent', async () => {
    const shared = await sweeper({ schedule: { every: '1h' }, scope: 'instance' }, people(2));
    await shared.sweep();
    assert.deepEqual(await shared.finish(), ['admin']);
    await assert.rejects(shared.client.as('u0000').startJob({ agent: 'desk' }), { code: 'forbidden' });
    await assert.rejects(shared.client.as('u0000').triggerAgent('desk'), { code: 'forbidden' });

    await shared.client.updateUser('admin', { dailyBudget: { maxTokens: 5 } });
    await shared.db`update longwatch.usage set tokens = 5`;
    assert.deepEqual(await shared.sweep(), { barred: 1 });
    await shared.client.updateUser('admin', { dailyBudget: null });
  });
});

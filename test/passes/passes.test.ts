import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { APICallError } from '@ai-sdk/provider';
import { PAGE_SIZE } from '../../store/passes/sweeps.js';
import { call, spyTool } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { numbered, passing } from './helpers.js';

const WEEKLY = { every: '1w' };
const LOOK = spyTool({ effect: 'read' }).tool;

describe('passes (scripted model)', () => {
  it('runs a new agent at once and then on its ticks, for each user, with a parked pass holding up nobody', async () => {
    const pay = spyTool();
    const agent = {
      schedule: { every: '1s' },
      passes: { concurrency: 1 },
      tools: { pay: pay.tool },
      prompt: ({ user }) => user.id,
    };
    const script = ({ turn, messages }) => (messages[0].text === 'admin' && turn === 1 ? call('pay') : 'Done.');
    const lw = await passing(script, agent, { users: ['ann'] });

    await until(async () => (await lw.passes('ann')).filter(({ status }) => status === 'completed').length >= 2);

    const [parked, ...others] = await lw.passes();
    assert.deepEqual([parked.isPass, parked.status, others], [true, 'waiting', []]);
    const { outcome, jobId } = await lw.client.triggerAgent('desk', { user: 'admin' });
    assert.deepEqual([outcome, jobId], ['busy', parked.id]);
    await lw.answer((await lw.parked(parked.id))[0], 'approve');
    assert.equal((await lw.ended(parked.id)).status, 'completed');
  });

  it('answers "run now" at once, and does what a person expects when its Schedule is paused or triggered in Temporal', async () => {
    const working = new Set();
    const agent = { schedule: WEEKLY, hasWork: ({ user }) => working.delete(user.id) };
    const lw = await passing(['Done.'], agent, { users: ['ann'] });
    const ann = lw.client.as('ann');
    await lw.swept();

    assert.deepEqual(await ann.triggerAgent('desk'), {
      outcome: 'nothing_to_do',
      message: 'Nothing to do.',
      jobId: null,
      counts: { started: 0, queued: 0, slow: 0, busy: 0, barred: 0, failed: 0, idle: 1 },
    });
    working.add('ann').add('admin');
    const { outcome, jobId } = await ann.triggerAgent('desk');
    assert.deepEqual(
      [outcome, [jobId], await lw.passes()],
      ['started', (await lw.endedPasses(1, 'ann')).map(({ id }) => id), []],
    );

    await lw.schedule.pause();
    assert.deepEqual(
      [(await ann.getAgent('desk')).enabled, (await ann.triggerAgent('desk')).outcome],
      [false, 'disabled'],
    );
    await lw.schedule.trigger();
    await lw.endedPasses(1);
    working.add('bob');
    await lw.client.createUser({ id: 'bob' });
    await lw.someoneIsDue();
    await lw.sweepBetweenTicks();
    assert.deepEqual(await lw.passes('bob'), [], 'a new user is due, but the agent is paused');
    await lw.schedule.unpause();
    await lw.endedPasses(1, 'bob');
    assert.equal((await ann.getAgent('desk')).enabled, true);
  });

  it('treats a trigger in Temporal as "run now" for every page of users, even in the same second as a tick', async () => {
    const working = new Set();
    const whoHasWork = ({ users }) => users.map(({ id }) => id).filter((id) => working.delete(id));
    const lw = await passing(['Done.'], { schedule: { every: '1s' }, whoHasWork });
    await lw.client.updateAgent('desk', { enabled: false });
    await until(async () => (await lw.schedule.describe()).info.runningActions.length === 0);
    await lw.db`
      insert into longwatch.users (id, role, time_zone)
      select 'user' || n, 'member', 'UTC' from generate_series(1, ${PAGE_SIZE}::integer) n`;
    await lw.client.createUser({ id: 'zoe' });
    await lw.client.as('zoe').overrideAgent('desk', { schedule: WEEKLY });

    working.add('admin').add('zoe');
    await lw.schedule.trigger();

    await lw.endedPasses(1);
    await lw.endedPasses(1, 'zoe');
    assert.equal((await lw.client.getAgent('desk')).enabled, false);

    // Zoe is on the second page and is not due for a week, so no tick starts her pass.
    await lw.schedule.unpause();
    await until(async () => (await lw.client.getAgent('desk')).enabled);
    working.add('zoe');
    await lw.schedule.trigger('BUFFER_ALL');
    await lw.endedPasses(2, 'zoe');
  });

  it('takes settings and overrides live, keeps them and a pause through a deploy, and loses its Schedule with the agent', async () => {
    const working = new Set();
    const agent = { schedule: WEEKLY, hasWork: ({ user }) => working.delete(user.id), tools: { look: LOOK } };
    const config = { groups: { closed: [{ tool: '*', action: 'deny' }] } };
    const lw = await passing(['Done.'], agent, { users: [{ id: 'ann', timeZone: 'Asia/Kathmandu' }, 'bob'], config });
    const [ann, bob] = [lw.client.as('ann'), lw.client.as('bob')];
    await lw.swept();

    await lw.client.updateAgent('desk', { schedule: { cron: '0 7 29 2 *' }, group: 'closed' });
    assert.match((await ann.getAgent('desk')).mine.nextAt, /-02-29T07:00:00\+05:45$/);
    await ann.updateUser('ann', { timeZone: 'America/St_Johns' });
    assert.match((await ann.getAgent('desk')).mine.nextAt, /-02-29T07:00:00-03:30$/);
    assert.match(
      (await ann.overrideAgent('desk', { schedule: { cron: '5 9 1 1 *' } })).mine.nextAt,
      /-01-01T09:05:00-03:30$/,
    );
    working.add('ann');
    await lw.db`update longwatch.pass_states set due_at = now() where user_id = 'ann'`;
    await lw.endedPasses(1, 'ann');
    assert.deepEqual(lw.requests[0].tools, []);

    assert.equal((await bob.overrideAgent('desk', { enabled: false })).mine.nextAt, null);
    working.add('bob').add('admin');
    await lw.client.updateAgent('desk', { schedule: { every: '1s' }, group: null });
    await lw.endedPasses(1);
    await lw.client.updateAgent('desk', { enabled: false });
    assert.deepEqual([lw.requests[1].tools, await lw.passes('bob')], [['look'], []]);

    await lw.worker.stop();
    const worker = await lw.deploy({ schedule: { every: '2h' } });
    const { enabled, schedule, configured } = await lw.client.getAgent('desk');
    assert.deepEqual([enabled, schedule, configured.schedule], [false, { every: '1s' }, { every: '2h' }]);
    await lw.client.updateAgent('desk', { schedule: null });
    await until(async () => (await lw.schedule.describe()).spec.intervals[0].every === 7_200_000);
    assert.equal((await lw.schedule.describe()).state.paused, true);

    for (const [changes, message] of [
      [{ schedule: { every: '15' } }, /like '90s', '15m'/],
      [{ schedule: { cron: 'daily' } }, /such as '0 7 \* \* 1-5'/],
      [{ group: 'open' }, /Choose from default, closed/],
      [{ every: '1m' }, /its fields are enabled, schedule, group/],
    ])
      await assert.rejects(lw.client.updateAgent('desk', changes), { code: 'invalid_request', message });
    await assert.rejects(bob.overrideAgent('desk', { schedule: { every: '1s' } }), /a minute or more/);

    await worker.stop();
    await lw.work({ agents: {} });
    await until(() =>
      lw.schedule.describe().then(
        () => false,
        (error) => error.name === 'ScheduleNotFoundError',
      ),
    );
    await assert.rejects(lw.client.startJob({ agent: 'desk' }), { code: 'unknown_agent' });
  });

  it('tries a failed weekly pass again soon, and carries on one that has acted instead of repeating its effect', async () => {
    const send = spyTool({ approval: false });
    const replies = [
      () => Promise.reject(new Error('down')),
      () => call('send'),
      () => Promise.reject(new Error('down')),
      () => 'Sent.',
    ];
    const lw = await passing(() => replies.shift()(), {
      schedule: WEEKLY,
      tools: { send: send.tool },
      passes: { retryDelay: '300ms' },
    });

    await until(async () => (await lw.passes())[1]?.status === 'completed');

    const [first, second, ...others] = await lw.passes();
    assert.deepEqual([first.status, second.target.attempt, send.runs.length, others], ['failed', 2, 1, []]);
    assert.ok(Date.parse(second.createdAt) - Date.parse(first.endedAt) >= 290, 'it backs off');
    const log = await lw.log(second.id);
    const [failed, retried] = [log.find(({ type }) => type === 'end'), log.find(({ code }) => code === 'retried')];
    assert.ok(Date.parse(retried.at) - Date.parse(failed.at) >= 590, 'and then for twice as long');
    assert.equal((await lw.client.getAgent('desk')).mine.failures, 0);
  });

  it('fails a pass that has worked too long, counting none of its wait, and gives Temporal only counters', async () => {
    const [slow, gated] = [spyTool({ effect: 'read', run: () => sleep(1000) }), spyTool()];
    const agent = {
      events: { wake: '1ms' },
      passes: { maxWorkTime: '1s' },
      tools: { slow: slow.tool, gated: gated.tool },
      conclude: async ({ loadState, output }) => ({
        counters: { letters: output.length },
        state: [await loadState(), 'secret'].filter(Boolean),
      }),
    };
    const lw = await passing([call('gated'), call('slow'), 'A secret.'], agent);
    await lw.client.addEvents({ source: 'secret', type: 'secret', payload: 'secret' });
    const { id } = await until(async () => (await lw.passes())[0]);
    const [approval] = await lw.parked(id);
    await until(() => Date.now() - Date.parse(approval.createdAt) > 1000); // It has now waited for maxWorkTime.
    await lw.answer(approval, 'approve');

    assert.deepEqual([(await lw.ended(id)).error.code, slow.runs.length], ['pass_timeout', 1]);
    assert.match((await lw.events())[0].reason, /after it had acted.*longwatch retry/);
    await lw.client.retryJob(id);
    const counters = { letters: 9, events: 1, decided: 1, notified: 0 };
    assert.deepEqual(
      [(await lw.ended(id)).counters, (await lw.events())[0].status, gated.runs.length],
      [counters, 'done', 1],
    );
    assert.deepEqual((await lw.temporal.workflow.getHandle(id).result()).counters, counters);
    const payloads = JSON.stringify(await lw.history(id)).match(/"data":"[^"]*"/g);
    assert.ok(payloads.length > 5 && !payloads.some((each) => Buffer.from(each.slice(8), 'base64').includes('secret')));
  });

  it('starts nothing when a deploy gives a schedule to an agent that was paused in Temporal', async () => {
    const lw = await passing(['Done.'], { events: { wake: '1h' } });
    await lw.client.addEvents(numbered(1));
    await lw.schedule.pause();
    await lw.worker.stop();
    await lw.deploy({ schedule: WEEKLY });

    const due = { workflowId: `${lw.name}-due`, taskQueue: lw.name, args: [{ agent: 'desk', due: true }] };
    assert.deepEqual([(await lw.temporal.workflow.execute('sweep', due)).started, await lw.passes()], [0, []]);
  });

  it('still runs a prompt that has lost three workers, none of them while it ran alone', async () => {
    let asked = 0;
    const lw = await passing(['Done.'], { prompt: () => (asked++, 'Go.') });
    await lw.worker.stop();
    const { id } = await lw.client.startJob({ agent: 'desk' });
    await lw.db`update longwatch.jobs set open_tries = '{"prompt":3}' where id = ${id}`;
    await lw.deploy();

    assert.deepEqual([(await lw.ended(id)).status, asked], ['completed', 1]);
    assert.deepEqual((await lw.db`select open_tries from longwatch.jobs where id = ${id}`)[0].openTries, {});
  });

  it('suspends an agent whose key is refused, tells the admin once, and loses no event', async () => {
    let isRevoked = true;
    const refusal = new APICallError({ message: 'no', url: 'http://provider', requestBodyValues: {}, statusCode: 401 });
    const agent = { events: { wake: '1ms' }, passes: { retryDelay: '20ms', concurrency: 1 } };
    const lw = await passing(() => (isRevoked ? Promise.reject(refusal) : 'Done.'), agent, { users: ['ann', 'bob'] });
    for (const user of ['ann', 'bob']) await lw.client.as(user).addEvents(numbered(2));

    await until(async () => (await lw.schedule.describe()).state.paused);
    await lw.someoneIsDue();
    await lw.sweepBetweenTicks();
    const { enabled, suspension } = await lw.client.getAgent('desk');
    assert.deepEqual([enabled, suspension.code, lw.requests.length], [false, 'model_unauthorized', 3]);
    assert.match((await lw.schedule.describe()).state.note, /Suspended/);

    isRevoked = false;
    assert.equal((await lw.client.updateAgent('desk', { enabled: true })).suspension, null);
    for (const user of ['ann', 'bob'])
      assert.deepEqual(
        (await lw.settled(user)).map(({ status, failures }) => [status, failures]),
        [
          ['done', 0],
          ['done', 0],
        ],
      );
    assert.deepEqual(
      (await lw.client.listNotifications()).items.map(({ title }) => title),
      ['desk is suspended'],
    );
  });
});

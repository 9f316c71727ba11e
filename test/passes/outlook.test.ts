import assert from 'node:assert/strict';
import { outlookOf, type OutlookFacts } from '../../core/passes/outlook.js';
import { shell } from '../cli/helpers.js';
import { call, recordingModel, spyTool } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { passing } from './helpers.js';

const at = (hour: number) => new Date(Date.UTC(2030, 0, 1, hour));
const CLEAR: OutlookFacts = {
  now: at(10),
  agent: 'enabled',
  isOn: true,
  live: undefined,
  bar: undefined,
  hasWorker: true,
  dueAt: at(15),
  wakeAt: null,
  isQueued: false,
  failures: 0,
  failedPass: null,
};

describe('the outlook for the next pass', () => {
  const cases: [string, Partial<OutlookFacts>, Date | null, string?, string?][] = [
    ['nothing is in the way', {}, at(15)],
    ['it is overdue', { dueAt: at(9) }, at(10)],
    ['the agent is suspended', { agent: 'suspended', isOn: false }, null, 'suspended'],
    ['the agent is disabled', { agent: 'disabled' }, null, 'agent_disabled'],
    ['the user turned it off', { isOn: false }, null, 'turned_off'],
    ['a pass waits', { live: { jobId: 'j', status: 'waiting' }, bar: 'user_cap_spent' }, null, 'pass_waiting', 'j'],
    ['a pass is paused', { live: { jobId: 'j', status: 'paused' } }, null, 'pass_paused', 'j'],
    ['a pass is running', { live: { jobId: 'j', status: 'running' } }, at(15), 'pass_running', 'j'],
    ['the role is gone', { bar: 'unknown_role' }, null, 'unknown_role'],
    ['a cap is spent', { bar: 'agent_cap_spent' }, at(24), 'agent_cap_spent'],
    ['a cap is spent, and it is due tomorrow', { bar: 'user_cap_spent', dueAt: at(31) }, at(31)],
    ['a cap is spent, and it waits for events', { bar: 'user_cap_spent', dueAt: null }, null, 'user_cap_spent'],
    ['no worker runs', { hasWorker: false }, at(15), 'no_worker'],
    ['there is no room', { isQueued: true }, at(10), 'queued'],
    ['it backs off', { failures: 2, wakeAt: at(11), failedPass: 'j' }, at(11), 'backing_off', 'j'],
    ['a failed pass is left to a person', { failures: 1, failedPass: 'j' }, at(15)],
  ];
  for (const [when, facts, nextAt, reason, jobId = null] of cases)
    it(`is ${reason ?? 'clear'} when ${when}`, () =>
      assert.deepEqual(outlookOf({ ...CLEAR, ...facts }), { nextAt, blocked: reason ? { reason, jobId } : null }));
});

describe("an agent's next pass (scripted model)", () => {
  const blockedBy = (client, reason) =>
    until(async () => ((mine) => mine.blocked?.reason === reason && mine)((await client.getAgent('desk')).mine));

  it('has no time while a pass is parked or paused, and names a spent cap and a missing worker', async () => {
    const lw = await passing([call('pay'), 'Done.'], { schedule: { every: '1h' }, tools: { pay: spyTool().tool } });
    const waiting = await blockedBy(lw.client, 'pass_waiting');
    const { jobId } = waiting.blocked;
    assert.deepEqual([waiting.nextAt, jobId], [null, waiting.lastPass.id]);
    const { url, token } = await lw.serve();
    const shown = await shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: token }).run('agents', 'show', 'desk');
    assert.match(shown.stdout, new RegExp(`next +none \\(a pass waits for an answer\\)\\n +held by +${jobId}`));

    await lw.client.intervene(jobId, { kind: 'pause_resume', paused: true });
    await blockedBy(lw.client, 'pass_paused');
    await lw.client.intervene(jobId, { kind: 'cancel' });
    await lw.ended(jobId);
    assert.equal((await lw.client.getAgent('desk')).mine.blocked, null);

    await lw.client.updateUser('admin', { dailyBudget: { maxTokens: 1 } });
    await lw.db`update longwatch.pass_states set due_at = now()`;
    assert.match((await blockedBy(lw.client, 'user_cap_spent')).nextAt, /T00:00:00\+00:00$/);
    await lw.client.updateUser('admin', { dailyBudget: { maxCostUsd: 1 } });
    await blockedBy(lw.client, 'no_price');
    await lw.client.updateUser('admin', { dailyBudget: null });
    await lw.worker.stop({ graceMs: 0 });
    await blockedBy(lw.client, 'no_worker');
  });

  it("names the sub-agent's job that holds a pass up", async () => {
    const helper = {
      instructions: 'Pay.',
      description: 'Pays.',
      model: recordingModel([call('pay')]).model,
      tools: { pay: spyTool().tool },
    };
    const lw = await passing(['Done.'], {});
    await lw.worker.stop({ graceMs: 0 });
    const { model } = recordingModel([call('helper', { prompt: 'Go.' })]);
    await lw.work({
      agents: {
        helper,
        desk: { model, instructions: 'Help.', tools: { helper: { agent: 'helper' } }, schedule: { every: '1h' } },
      },
    });

    const { blocked, lastPass } = await blockedBy(lw.client, 'pass_waiting');

    assert.equal((await lw.client.getJob(blocked.jobId)).parent, lastPass.id);
  });

  it('shows every admin the times and history of a pass for everyone, without its content', async () => {
    const users = [{ id: 'second', role: 'admin', timeZone: 'Asia/Tokyo' }, 'member'];
    const lw = await passing(['A secret.'], { scope: 'instance', schedule: { cron: '0 7 1 1 *' } }, { users });
    await lw.client.triggerAgent('desk');
    const jobs = await lw.endedPasses(1);
    const second = lw.client.as('second');

    const { mine, scheduleTimeZone } = await second.getAgent('desk');
    const { items } = await second.listPasses('desk');

    assert.deepEqual([mine.user, scheduleTimeZone], ['admin', 'UTC']);
    assert.match(mine.nextAt, /-01-01T16:00:00\+09:00$/);
    assert.ok(items.some(({ id }) => id === mine.lastPass.id));
    const [{ id, createdAt: startedAt, endedAt }] = jobs;
    assert.deepEqual(items.at(-1), { id, user: 'admin', status: 'completed', errorCode: null, startedAt, endedAt });
    await assert.rejects(second.getJob(id), { code: 'unknown_job' });
    assert.equal((await lw.client.as('member').getAgent('desk')).mine, null);
    await assert.rejects(lw.client.as('member').listPasses('desk'), { code: 'forbidden' });
  });
});

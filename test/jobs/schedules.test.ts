import assert from 'node:assert/strict';
import { afterTest } from '../support/cleanup.js';
import { call, installation, recordingModel, spyTool, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';

async function scheduled(script, agent) {
  const lw = await installation();
  const id = uniqueName('agent');
  const { model, requests } = recordingModel(script);
  const deploy = (changes = {}) =>
    lw.work({ agents: { [id]: { model, instructions: 'Help.', ...agent, ...changes } } });
  const worker = await deploy();
  const schedule = lw.temporal.schedule.getHandle(`${lw.name}/${id}`);
  afterTest(() => schedule.delete().catch(() => {}));

  /** What each sweep so far did. */
  async function sweeps() {
    const actions = (await schedule.describe()).info.recentActions;
    return Promise.all(
      actions.map(({ action: { workflow } }) =>
        lw.temporal.workflow.getHandle(workflow.workflowId, workflow.firstExecutionRunId).result(),
      ),
    );
  }
  return {
    ...lw,
    id,
    requests,
    deploy,
    worker,
    schedule,
    sweeps,
    jobs: async () => (await lw.client.listJobs({ agent: id })).items,
  };
}

describe('schedules (scripted model)', () => {
  it('costs nothing while there is no work or hasWork throws, then runs one pass, and no second while that is parked', async () => {
    const answers = [() => false, () => Promise.reject(new Error('down'))];
    const pay = spyTool();
    const lw = await scheduled([call('pay'), 'Done.'], {
      schedule: { every: '1s' },
      tools: { pay: pay.tool },
      hasWork: () => (answers.shift() ?? (() => pay.runs.length === 0))(),
      prompt: ({ user }) => `Work for ${user.id}`,
    });

    const did = await until(async () => {
      const all = (await lw.sweeps()).map((counts) => Object.keys(counts).filter((key) => counts[key])).flat();
      return all.includes('busy') && all;
    });

    assert.deepEqual(did.slice(0, 4), ['idle', 'failed', 'started', 'busy']);
    const [pass, ...others] = await lw.jobs();
    await lw.answer((await lw.parked(pass.id))[0], 'approve');
    assert.equal((await lw.ended(pass.id)).status, 'completed');
    assert.deepEqual(
      [pass.user, others, lw.requests.length, lw.requests[0].messages[0].text],
      ['admin', [], 2, 'Work for admin'],
    );
  });

  it('runs a new agent at once, skips a tick that is not due, and ignores the due time but not hasWork when triggered', async () => {
    let hasWork = true;
    const lw = await scheduled(['Done.'], { schedule: { cron: '0 7 29 2 *' }, hasWork: () => hasWork });
    const sweepAt = (time) =>
      lw.temporal.workflow.execute('sweep', {
        workflowId: uniqueName(),
        taskQueue: lw.name,
        args: [{ agent: lw.id }],
        typedSearchAttributes: time && [{ key: { name: 'TemporalScheduledStartTime', type: 'DATETIME' }, value: time }],
      });
    await lw.ended((await until(async () => (await lw.jobs())[0])).id);
    await lw.sweeps();

    assert.deepEqual(await sweepAt(new Date('2020-01-01T07:00:00Z')), {
      started: 0,
      idle: 0,
      busy: 0,
      barred: 0,
      failed: 0,
    });
    await lw.client.triggerAgent(lw.id);
    await lw.ended((await until(async () => ((jobs) => jobs.length === 2 && jobs[0])(await lw.jobs()))).id);
    hasWork = false;
    assert.deepEqual(await sweepAt(), { started: 0, idle: 1, busy: 0, barred: 0, failed: 0 });
  });

  it('follows the config across deploys, keeps a pause, and removes the Schedule with the agent', async () => {
    const lw = await scheduled([], { schedule: { every: '1h' }, hasWork: () => false });
    await lw.schedule.pause();
    await lw.worker.stop();

    const worker = await lw.deploy({ schedule: { every: '2h' } });
    await until(async () => (await lw.schedule.describe()).spec.intervals[0].every === 7_200_000);
    assert.equal((await lw.schedule.describe()).state.paused, true);
    await worker.stop();
    await lw.work({ agents: {} });

    await until(() =>
      lw.schedule.describe().then(
        () => false,
        (error) => error.name === 'ScheduleNotFoundError',
      ),
    );
    await assert.rejects(lw.client.startJob({ agent: lw.id }), { code: 'unknown_agent' });
  });
});

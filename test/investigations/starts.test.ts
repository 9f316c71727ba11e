import assert from 'node:assert/strict';
import { z } from 'zod';
import { prepareConfig } from '../../core/features.js';
import { call, installation, recordingModel, spyTool, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { fullDisk } from './disk.js';
import { investigator } from './helpers.js';

describe('ways to start an investigation (scripted model)', () => {
  it('gives each event its own, with what the event says as evidence', async () => {
    const name = uniqueName('disk');
    const { playbook } = fullDisk({
      events: { types: [name], wake: '1ms' },
      subject: ({ events }) => events[0].payload.host,
      given: ({ events }) => ({ used: events[0].payload.used, growing: true }),
      conclude: ({ output }) => ({ counters: { spent: output.spent } }),
      suppress: ['rotate'],
    });
    const lw = await investigator({}, { agents: { [name]: playbook } });
    await lw.client.addEvents([
      { source: 'monitor', type: name, payload: { host: 'a', used: 99 } },
      { source: 'monitor', type: name, payload: { host: 'b', used: 12 } },
    ]);

    const jobs = await until(async () => {
      const { items } = await lw.client.listJobs({ agent: name, status: 'completed' });
      return items.length === 2 && items.toReversed();
    });
    assert.deepEqual(
      jobs.map(({ output, counters }) => [output.subject, output.summary, counters.spent, counters.decided]),
      [
        ['a', 'Confirmed: Logs fill the disk', 4, 1],
        ['b', 'Nothing was confirmed.', 0, 1],
      ],
    );
  });

  it('starts on a schedule, and from outside under either workflow type', async () => {
    const name = uniqueName('disk');
    let hasWork = true;
    const { playbook } = fullDisk({
      schedule: { every: '1s' },
      scope: 'instance',
      hasWork: () => hasWork,
      conclude: () => void (hasWork = false),
      suppress: ['rotate'],
    });
    const lw = await investigator({ suppress: ['rotate'] }, { agents: { [name]: playbook } });

    const pass = await until(async () => (await lw.client.listJobs({ agent: name, status: 'completed' })).items[0]);
    assert.deepEqual([pass.isPass, pass.output.subject], [true, name]);
    await lw.client.updateAgent(name, { enabled: false });
    for (const type of ['investigation', 'job']) {
      const workflowId = uniqueName();
      await lw.temporal.workflow.execute(type, {
        workflowId,
        taskQueue: lw.name,
        args: [{ agent: 'disk', prompt: 'db-2' }],
      });
      assert.equal((await lw.client.getJob(workflowId)).output.subject, 'db-2');
    }
  });

  it('puts an event back when a tool kept it from looking', async () => {
    const name = uniqueName('disk');
    const host = fullDisk({
      events: { types: [name], wake: '1ms' },
      passes: { retryDelay: '10ms' },
      suppress: ['rotate'],
      conclude: () => ({}),
    });
    host.failOnce('usage');
    const lw = await investigator({}, { agents: { [name]: host.playbook } });
    const [event] = (await lw.client.addEvents({ source: 'monitor', type: name })).ids;

    await until(async () => (await lw.client.getEvent(event)).agents[0].status === 'done');
    const { items } = await lw.client.listJobs({ agent: name });
    assert.deepEqual(
      items.map(({ output }) => output.stop),
      ['objective_complete', 'no_eligible_action'],
    );
  });

  it("verifies a remedy that outlasts its pass's time, and is not held back by a spent daily cap", async () => {
    const name = uniqueName('disk');
    const host = fullDisk({
      schedule: { every: '365d' },
      passes: { maxWorkTime: '1h' },
      dailyBudget: { maxTokens: 1 },
    });
    const lw = await investigator({}, { agents: { [name]: host.playbook } });
    const { id: user } = await lw.client.createUser({ id: uniqueName('u') });
    await lw.client.updateUser(user, { dailyBudget: { maxTokens: 1 } });
    await lw.db`insert into longwatch.usage (day, user_id, agent, tokens) values ((now() at time zone 'UTC')::date, ${user}, 'other', 5)`;
    const client = lw.client.as(user);
    await client.triggerAgent(name);
    const { id, jobId } = await until(async () => (await client.listApprovals()).items[0]);
    await lw.db`update longwatch.jobs set work_ms = 7200000 where id = ${jobId}`;
    await client.intervene(jobId, { kind: 'respond_to_approval', approvalId: id, decision: 'approve' });

    assert.equal((await client.waitForJob(jobId)).output.summary, 'Mended: Logs fill the disk');
  });

  it('does not start again an agent that acted and then failed, nor serve a member through an agent if it is for admins', async () => {
    const fix = spyTool({ approval: false });
    const agents = {
      fixer: {
        model: recordingModel(() => call('fix')).model,
        instructions: '',
        tools: { fix: fix.tool },
        budget: { maxTurns: 1 },
        onBudgetSpent: 'stop',
      },
      desk: {
        model: recordingModel(({ turn, messages }) =>
          turn === 1 ? call('ask', { prompt: 'a' }) : messages.at(-1).text,
        ).model,
        instructions: '',
        tools: { ask: { agent: 'disk' } },
      },
    };
    const { playbook, runs } = fullDisk({
      scope: 'instance',
      adapt: [{ on: ['blocked', 'confirmed_negative'], do: 'retry', wait: '0s' }],
    });
    Object.assign(playbook.actions.rotate, { tool: { agent: 'fixer' }, args: { prompt: 'Fix it.' } });
    const lw = await installation();
    await lw.work({ agents: { ...agents, disk: playbook } });
    const member = lw.client.as((await lw.client.createUser({ id: uniqueName('u') })).id);

    const refused = await member.waitForJob((await member.startJob({ agent: 'desk', prompt: 'Go.' })).id);
    assert.match(refused.output, /only an admin may run disk/);
    assert.deepEqual(runs, []);
    assert.equal(JSON.parse((await lw.ended(await lw.start())).output).actions.rotate, 'confirmed_negative');
    assert.equal(fix.runs.length, 1);
  });

  it('refuses arguments that an approver could turn to another subject', () => {
    const { playbook } = fullDisk({ actions: { checkLogs: { tool: { approval: { editable: ['host'] } } } } });

    assert.throws(() => prepareConfig({ agents: { disk: playbook } }, {}), {
      code: 'config_invalid',
      message: /checkLogs.tool.approval.editable/,
    });
  });

  it('is a tool of an agent, and has a model turn as an action', async () => {
    const reader = recordingModel([JSON.stringify({ logGb: 64 })]);
    const clerk = recordingModel(({ turn }) => (turn === 1 ? call('diagnose', { prompt: 'web-7' }) : 'Told.'));
    const agents = {
      reader: { model: reader.model, instructions: 'Size the logs.', output: z.object({ logGb: z.number() }) },
      desk: { model: clerk.model, instructions: 'Help.', tools: { diagnose: { agent: 'disk' } } },
    };
    const lw = await investigator({}, { agents });
    await lw.worker.stop();
    lw.playbook.actions.checkLogs.tool = { agent: 'reader' };
    lw.playbook.actions.checkLogs.args = ({ used }) => ({ prompt: `It is ${used}% full.` });
    await lw.deploy();
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(id)).usage.turns, 3);
    assert.equal(reader.requests[0].messages[0].text, 'It is 97% full.');
    const { subject, summary, facts } = JSON.parse(clerk.results()[0].text);
    assert.deepEqual([subject, summary, facts.logGb], ['web-7', 'Mended: Logs fill the disk', 64]);
    assert.equal((await lw.temporal.workflow.getHandle(approval.jobId).describe()).type, 'investigation');
    assert.ok((await lw.client.getJob(approval.jobId)).capabilities.includes('update_budget'));
  });
});

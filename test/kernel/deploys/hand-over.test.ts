import assert from 'node:assert/strict';
import { z } from 'zod';
import { call, installation, recordingModel, spyTool, uniqueName } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { endWorkerWait, freeze, goneFor, handedOver } from './helpers.js';

const agentWith = (script, more = {}) => ({ model: recordingModel(script).model, instructions: 'Help.', ...more });
const other = agentWith(['Hi.']);
const cents = z.object({ cents: z.number() });
const dollars = z.object({ dollars: z.number() });
const codesOf = async (lw, id) => (await lw.log(id, 'progress')).map(({ code }) => code);

describe('workers with different configs (scripted model)', () => {
  it('complete every job of an agent that only one of them has', async () => {
    const lw = await installation();
    const [pay, look] = [spyTool(), spyTool({ effect: 'read', local: true })];
    const desk = agentWith([call('look'), call('pay'), 'Paid.'], {
      tools: { pay: pay.tool, look: look.tool },
      prompt: () => 'Pay.',
      conclude: () => ({ counters: { concluded: 1 } }),
    });
    await lw.work({ agents: { other } });
    await lw.work({ agents: { other, desk } });

    const run = async () => {
      const { id } = await lw.client.startJob({ agent: 'desk' });
      await lw.answer((await lw.parked(id))[0], 'approve');
      const { status, counters } = await lw.ended(id);
      return [status, counters.concluded, await codesOf(lw, id)];
    };
    for (const job of await Promise.all(Array.from({ length: 6 }, run))) assert.deepEqual(job, ['completed', 1, []]);
    assert.deepEqual([look.runs.length, pay.runs.length], [6, 6]);
  });

  it('hand over a sweep, and a job that was started in Temporal, whose agent they lack', async () => {
    const lw = await installation();
    const desk = agentWith(['Done.'], { scope: 'instance', schedule: { every: '365d' }, hasWork: () => false });
    await freeze(lw, await lw.work({ agents: { desk } }));
    await lw.work({ agents: { other } });
    const start = (type) =>
      lw.temporal.workflow.start(type, { workflowId: uniqueName(), taskQueue: lw.name, args: [{ agent: 'desk' }] });
    const [job, sweep] = [await start('job'), await start('sweep')];
    await handedOver(lw, job.workflowId, 'claimJob');
    await handedOver(lw, sweep.workflowId);

    await lw.work({ agents: { desk } });
    assert.equal((await job.result()).status, 'completed');
    assert.equal((await sweep.result()).idle, 1);
  });

  it('run an approved call with the version of the tool that it was approved for', async () => {
    const lw = await installation();
    const [before, after] = [cents, dollars].map((input) =>
      spyTool({ input, approval: { editable: Object.keys(input.shape) } }),
    );
    const configWith = ({ tool }) => ({
      agents: { desk: agentWith([call('pay', { cents: 500 }), 'Paid.'], { tools: { pay: tool } }) },
    });
    const old = await lw.work(configWith(before));
    const [answered, paused] = [await lw.start(), await lw.start()];
    const [[first], [second]] = await Promise.all([answered, paused].map((id) => lw.parked(id)));
    await lw.client.intervene(paused, { kind: 'pause_resume', paused: true });
    await lw.answer(second, 'approve');
    await freeze(lw, old);
    await lw.work(configWith(after));

    const answering = lw.answer(first, 'approve', { args: { cents: 400 } });
    await lw.client.intervene(paused, { kind: 'pause_resume', paused: false });
    await handedOver(lw, answered, 'judgeSignal');
    await handedOver(lw, paused, 'runCall');
    await lw.work(configWith(before));

    await answering;
    for (const id of [answered, paused]) assert.equal((await lw.ended(id)).output, 'Paid.');
    assert.deepEqual(
      before.args().toSorted((a, b) => a.cents - b.cents),
      [{ cents: 400 }, { cents: 500 }],
    );
    assert.deepEqual(after.runs, []);
  });

  it('give turns to the newest version of an agent whose tools differ, and count no lost worker', async () => {
    const lw = await installation();
    const pay = spyTool().tool;
    const withTool = { agents: { desk: agentWith(['', 'New.'], { tools: { pay, look: pay } }) } };
    await lw.work({ agents: { desk: agentWith([call('pay'), 'Old.'], { tools: { pay } }) } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    await freeze(lw, await lw.work(withTool));

    await lw.answer(approval, 'approve');
    await handedOver(lw, id, 'takeTurn');
    await lw.work(withTool);
    assert.equal((await lw.ended(id)).output, 'New.');
    assert.deepEqual(await codesOf(lw, id), []);
  });

  it('share the turns of an agent whose versions differ only in wording and code', async () => {
    const lw = await installation();
    const configWith = (description, run) => ({
      agents: {
        desk: agentWith([call('look'), 'Done.'], {
          instructions: description,
          tools: { look: { description, input: z.object({}).describe(description), effect: 'read', run } },
        }),
      },
    });
    await lw.work(configWith('Looks', () => 'old'));
    await freeze(lw, await lw.work(configWith('Looks again', () => 'new')));
    assert.equal((await lw.ended(await lw.start())).output, 'Done.');
  });
});

describe('a job whose agent no live worker has (scripted model)', () => {
  /** The job has one approved call left to run, and only a worker without its agent is running. */
  async function stranded(script = [call('pay'), 'Paid.']) {
    const lw = await installation();
    const pay = spyTool();
    const config = { agents: { desk: agentWith(script, { tools: { pay: pay.tool } }) } };
    const worker = await lw.work(config);
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
    await lw.answer(approval, 'approve');
    await worker.stop();
    await lw.work({ agents: { other } });
    await lw.client.intervene(id, { kind: 'pause_resume', paused: false });
    await handedOver(lw, id, 'runCall');
    return { ...lw, id, pay, config };
  }

  const waitsOf = async (lw) => (await codesOf(lw, lw.id)).filter((code) => code === 'waiting_for_worker').length;

  it('waits, says why, and goes on when the agent is back', async () => {
    const lw = await stranded();
    await lw.work(lw.config);
    assert.equal((await lw.ended(lw.id)).output, 'Paid.');
    assert.equal(lw.pay.runs.length, 1);
    const [waited, ...rest] = await lw.log(lw.id, 'progress');
    assert.deepEqual([waited.message, rest], ['Waiting up to 60 s, because no live worker has the agent desk.', []]);
  });

  it('fails with the cause after a minute, and can be retried', async () => {
    const lw = await stranded();
    await endWorkerWait(lw, lw.id);
    const { error } = await lw.ended(lw.id);
    assert.equal(error.code, 'unknown_agent');
    assert.match(error.message, /no live worker has the agent desk/);
    await assert.rejects(lw.start(), /desk is retired/);

    // The retry has a minute of its own.
    await lw.client.retryJob(lw.id);
    await until(async () => (await waitsOf(lw)) === 2 || (await lw.client.getJob(lw.id)).endedAt);
    await lw.work(lw.config);
    assert.equal((await lw.ended(lw.id)).status, 'completed');
  });

  it('waits another whole minute if the agent was back for a moment', async () => {
    const lw = await stranded([call('pay'), call('pay'), 'Paid.']);
    const worker = await lw.work(lw.config);
    const [approval] = await lw.parked(lw.id);
    await lw.client.intervene(lw.id, { kind: 'pause_resume', paused: true });
    await lw.answer(approval, 'approve');
    await worker.stop();
    await lw.work({ agents: { other } });
    await lw.db`
      update longwatch.jobs set worker_wait_since = now() - interval '1 minute',
        worker_wait_seen_at = worker_wait_seen_at + interval '1 hour' where id = ${lw.id}`;

    await lw.client.intervene(lw.id, { kind: 'pause_resume', paused: false });

    await until(async () => (await waitsOf(lw)) === 2 || (await lw.client.getJob(lw.id)).endedAt);
    assert.equal((await lw.client.getJob(lw.id)).status, 'running');
  });

  it('can be cancelled while it waits', async () => {
    const lw = await stranded();
    await lw.client.intervene(lw.id, { kind: 'cancel' });
    assert.equal((await lw.ended(lw.id)).status, 'cancelled');
    assert.deepEqual(lw.pay.runs, []);
  });
});

describe('a config whose last worker has gone (scripted model)', () => {
  it('keeps its approvals and stays published for a minute, and then the older config takes over', async () => {
    const lw = await installation();
    const configWith = (input, agents) => ({
      agents: {
        desk: agentWith([call('pay', { dollars: 5 }), 'Not paid.'], { tools: { pay: spyTool({ input }).tool } }),
        ...agents,
      },
    });
    await lw.work(configWith(cents));
    const canary = await lw.work(configWith(dollars, { other }));
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    await canary.stop();

    const answering = lw.answer(approval, 'approve');
    await handedOver(lw, id, 'judgeSignal');
    assert.deepEqual((await lw.client.getAgent('desk')).tools[0].inputSchema.required, ['dollars']);
    await lw.client.getAgent('other');

    await goneFor(lw, '61 seconds');
    await answering;
    await lw.ended(id);
    assert.match((await lw.client.getApproval(approval.id)).note, /the tool pay was changed/);
    await until(async () => (await lw.client.getAgent('desk')).tools[0].inputSchema.required[0] === 'cents');
    await assert.rejects(lw.client.getAgent('other'), /other is retired/);
  });
});

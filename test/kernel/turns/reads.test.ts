import assert from 'node:assert/strict';
import { once } from 'node:events';
import { transact } from '../../../store/kernel/base/transactions.js';
import { update } from '../../../store/kernel/base/update.js';
import { lockJob } from '../../../store/kernel/jobs/jobs.js';
import { call, desk, installation, recordingModel, spyTool, uniqueName } from '../../support/longwatch.js';
import { tcpProxy } from '../../support/proxy.js';
import { skipOnPglite } from '../../support/skip.js';
import { gate, until } from '../../support/until.js';

const calls = (...tools) => ({ calls: tools.map((tool) => ({ tool })) });

/** A read that ends when the test says so, or when it is aborted. */
function slowRead() {
  const { open, opened } = gate();
  const run = (_, { signal }) => Promise.race([opened, once(signal, 'abort')]).then(() => 'slow');
  return { ...spyTool({ effect: 'read', run }), finish: open };
}

describe('reads inside a turn (scripted model)', () => {
  it('take one activity and one commit, and are stored and logged as the model made them', async () => {
    const look = spyTool({ effect: 'read', run: (args) => (args.n += 10) });
    const reply = {
      text: 'Looking.',
      calls: [{ tool: 'look', args: { n: 1 } }, { tool: 'look', args: { n: 2 } }, { tool: 'nothing' }],
    };
    const lw = await desk([reply, 'Done.'], { tools: { look: look.tool } });
    const { id, status, usage } = await lw.ended(await lw.start());

    assert.deepEqual([status, usage.turns], ['completed', 2]);
    assert.deepEqual(await lw.activities(id), ['takeTurn', 'takeTurn']);
    assert.deepEqual(
      lw
        .results()
        .slice(0, 2)
        .map(({ text }) => text),
      ['11', '12'],
    );
    const log = (await lw.log(id)).slice(1, 8);
    assert.deepEqual(
      log.map(({ type, args, status, turn }) => [type, args?.n ?? status ?? turn]),
      [
        ['message', 1],
        ['tool_call', 1],
        ['tool_call', 2],
        ['tool_call', 1],
        ['tool_result', 'invalid'],
        ['tool_result', 'ok'],
        ['tool_result', 'ok'],
      ],
    );
    const commits = await lw.db`
      select xmin::text from longwatch.entries where job_id = ${id} and turn = 1
      union select xmin::text from longwatch.calls where job_id = ${id}
      union select xmin::text from longwatch.log where job_id = ${id} and seq between 2 and 8`;
    assert.equal(commits.length, 1);
  });

  it('are stored and charged once if the acknowledgement of their commit is lost', async () => {
    const lw = await installation();
    const url = new URL(lw.env.DATABASE_URL);
    const proxy = await tcpProxy(url.host);
    url.host = proxy.address;
    const [look, usage] = [spyTool({ effect: 'read', run: () => 'A rare sight.' }), { input: 9, output: 1 }];
    const { model, requests } = recordingModel([
      { ...call('look'), usage },
      { text: 'Done.', usage },
    ]);
    const agent = { model, instructions: 'Help.', tools: { look: look.tool }, turnsPerActivity: 25 };
    await lw.work({ agents: { desk: agent } }, { DATABASE_URL: url.href });
    proxy.loseAnswerTo('A rare sight.');
    const job = await lw.ended(await lw.start());

    assert.ok(proxy.hasLostAnswer());
    assert.deepEqual([job.output, job.usage.tokens, requests.length, look.runs.length], ['Done.', 20, 2, 1]);
    assert.equal((await lw.log(job.id, 'tool_result')).length, 1);
  });

  it('commit the reply while a slow one runs, and each result as it comes', async () => {
    const slow = slowRead();
    const lw = await desk([calls('slow', 'look'), 'Done.'], {
      tools: { slow: slow.tool, look: spyTool({ effect: 'read' }).tool },
    });
    const id = await lw.start();
    await until(async () => (await lw.log(id, 'tool_result')).length === 1);
    assert.equal((await lw.log(id, 'tool_call')).length, 2);
    slow.finish();

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual(await lw.activities(id), ['takeTurn', 'takeTurn']);
    assert.deepEqual(
      lw.results().map(({ text }) => text),
      ['slow', 'done'],
    );
  });

  it('hold up no approval, write or sub-agent beside them', async () => {
    const [slow, save] = [slowRead(), spyTool({ approval: false })];
    const mixed = { calls: [...calls('slow', 'pay', 'save').calls, { tool: 'ask', args: { prompt: 'Help.' } }] };
    const script = ({ turn, messages }) => (turn === 1 && messages[0].text === 'Go.' ? mixed : 'Done.');
    const lw = await desk(script, {
      tools: { slow: slow.tool, pay: spyTool().tool, save: save.tool, ask: { agent: 'desk' } },
    });
    const id = await lw.start();

    await lw.answer((await lw.parked(id))[0], 'approve');
    await until(async () => (await lw.log(id, 'tool_result')).length === 3);
    slow.finish();
    assert.equal((await lw.ended(id)).status, 'completed');
    assert.equal(slow.runs.length, 1);
  });

  it('obey a pause, and a change of permissions, that came during the model call', async () => {
    const [look, thinking] = [spyTool({ effect: 'read' }), gate()];
    const script = ({ turn }) => (turn > 1 ? 'Done.' : thinking.opened.then(() => call('look')));
    const config = {
      groups: { blind: [{ tool: 'look', action: 'deny' }] },
      roles: { member: {}, intern: { group: 'blind' } },
    };
    const lw = await desk(script, { tools: { look: look.tool } }, config);
    const user = await lw.client.createUser({ id: uniqueName('u'), role: 'member' });
    const demoted = (await lw.client.as(user.id).startJob({ agent: 'desk', prompt: 'Go.' })).id;
    const paused = await lw.start();
    await until(() => lw.requests.length === 2);
    await lw.client.updateUser(user.id, { role: 'intern' });
    await lw.client.intervene(paused, { kind: 'pause_resume', paused: true });
    thinking.open();

    await lw.client.as(user.id).waitForJob(demoted);
    assert.match(lw.results()[0].text, /denie/);
    await until(async () => (await lw.log(paused, 'tool_call')).length);
    assert.equal(look.runs.length, 0);
    await lw.client.intervene(paused, { kind: 'pause_resume', paused: false });
    await lw.ended(paused);
    assert.equal(look.runs.length, 1);
  });

  it('are aborted by an interrupt or a cancel, and still get one result each', async () => {
    const slow = slowRead();
    const lw = await desk([call('slow'), 'Done.'], { tools: { slow: slow.tool } });
    const [interrupted, cancelled] = [await lw.start(), await lw.start()];
    for (const id of [interrupted, cancelled]) await until(async () => (await lw.log(id, 'tool_call')).length);
    await lw.client.intervene(interrupted, { kind: 'inject_message', text: 'Stop.', priority: 'interrupt' });
    await lw.client.intervene(cancelled, { kind: 'cancel' });

    assert.equal((await lw.ended(cancelled)).status, 'cancelled');
    assert.equal((await lw.ended(interrupted)).status, 'completed');
    await until(() => slow.runs.every(({ ctx }) => ctx.signal.aborted));
    assert.equal(slow.runs.length, 2);
    assert.equal(lw.requests.at(-1).messages.at(-1).text, 'Stop.');
    for (const id of [interrupted, cancelled]) assert.equal((await lw.log(id, 'tool_result')).length, 1);
  });

  it('are aborted if their reply is not stored, as when the turn was marked as lost with its worker', async function () {
    await skipOnPglite(this);
    const [slow, thinking] = [slowRead(), gate()];
    const script = () => (lw.requests.length > 1 ? 'Done.' : thinking.opened.then(() => call('slow')));
    const lw = await desk(script, { tools: { slow: slow.tool } });
    const id = await lw.start();
    await until(() => lw.requests.length);
    // The read starts without the job's lock, and its reply's commit waits for it.
    await transact(lw.db, async (sql) => {
      const job = await lockJob(sql, id);
      thinking.open();
      await until(() => slow.runs.length);
      await update(sql, 'jobs', job, { setback: { attempt: 1, code: 'worker_lost', notBefore: 0, count: 0 } });
    });

    assert.equal((await lw.ended(id)).output, 'Done.');
    assert.deepEqual([slow.runs[0].ctx.signal.aborted, await lw.log(id, 'tool_call')], [true, []]);
  });

  it('become steps of their own for good once the job has lost two turns, since one of them may be the cause', async () => {
    const lost = new Set();
    const script = ({ turn }) => {
      if (turn > 2 || lost.has(turn)) return turn > 4 ? 'Done.' : call('look');
      lost.add(turn);
      return new Promise(() => {});
    };
    const agent = { tools: { look: spyTool({ effect: 'read' }).tool }, modelRetries: { firstDelay: '10ms' } };
    const lw = await desk(script, agent);
    const id = await lw.start();
    let { worker } = lw;
    for (const count of [1, 2]) {
      await until(() => lost.size === count);
      await worker.stop({ graceMs: 0 });
      worker = await lw.deploy();
    }

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.equal((await lw.activities(id)).filter((name) => name === 'runCall').length, 4);
  });

  it("stay within the worker's limit on calls at once", async () => {
    const slow = slowRead();
    const lw = await desk(
      [calls(...Array(4).fill('slow')), 'Done.'],
      { tools: { slow: slow.tool } },
      { concurrency: { worker: 4 } },
    );
    const id = await lw.start();
    await until(async () => {
      const { pendingActivities } = (await lw.temporal.workflow.getHandle(id).describe()).raw;
      return slow.runs.length >= 3 && pendingActivities.some(({ attempt }) => attempt > 1);
    });
    assert.equal(slow.runs.length, 3);
    slow.finish();
    assert.equal((await lw.ended(id)).status, 'completed');
  });

  it('free the slot of a limited model while they run', async () => {
    const slow = slowRead();
    const script = ({ turn, messages }) => (turn === 1 && messages[0].text === 'Read.' ? call('slow') : 'Done.');
    const lw = await desk(
      script,
      { tools: { slow: slow.tool } },
      { concurrency: { models: { 'scripted/script': 1 } } },
    );
    const reading = await lw.start('Read.');
    await until(() => slow.runs.length);
    assert.equal((await lw.ended(await lw.start())).status, 'completed');
    slow.finish();
    assert.equal((await lw.ended(reading)).status, 'completed');
  });
});

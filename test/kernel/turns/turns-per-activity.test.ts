import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { prepareConfig } from '../../../core/features.js';
import { insertIntervention } from '../../../store/kernel/jobs/interventions.js';
import { findJob } from '../../../store/kernel/jobs/jobs.js';
import { call, desk, spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

/** An agent that reads for `reads` turns and then answers. The first model call of turn 3 waits for `release`. */
async function reader({ reads = 5, ...agent } = {}, config = {}) {
  const [look, held] = [spyTool({ effect: 'read' }), gate()];
  const script = async ({ turn }) => {
    if (turn === 3 && turnsAsked().filter((each) => each === 3).length === 1) await held.opened;
    return turn > reads ? 'Done.' : call('look', { turn });
  };
  const lw = await desk(script, { tools: { look: look.tool }, turnsPerActivity: 25, ...agent }, config);
  const turnsAsked = () => lw.requests.map(({ turn }) => turn);
  const id = await lw.start();
  await until(() => lw.requests.length === 3);
  return { ...lw, id, look, turnsAsked, release: held.open };
}

describe('turnsPerActivity (scripted model)', () => {
  it('takes that many turns in an activity, and stops at a write', async () => {
    const tools = {
      look: spyTool({ effect: 'read' }).tool,
      slow: spyTool({ effect: 'read', run: () => sleep(80) }).tool,
      save: spyTool({ approval: false }).tool,
    };
    const replies = ['look', 'slow', 'look', 'look', 'save', 'look'].map((tool) => call(tool));
    const lw = await desk([...replies, 'Done.'], { tools, turnsPerActivity: 3 });
    const { id, usage, output } = await lw.ended(await lw.start());

    assert.deepEqual([output, usage.turns], ['Done.', 7]);
    assert.deepEqual(await lw.activities(id), ['takeTurn', 'takeTurn', 'runCall', 'takeTurn']);
    assert.deepEqual(
      (await lw.log(id, 'tool_call')).map(({ turn }) => turn),
      [1, 2, 3, 4, 5, 6],
    );
    assert.equal((await lw.temporal.workflow.getHandle(id).query('status')).turn, 7);
  });

  it('commits each turn before the next, scopes a command to the turn under way, and reads a message after it', async () => {
    const lw = await reader();
    assert.deepEqual(
      [(await lw.client.getJob(lw.id)).usage.turns, (await lw.log(lw.id, 'tool_result')).length],
      [2, 2],
    );
    const send = (turn) => lw.client.intervene(lw.id, { kind: 'inject_message', text: `For ${turn}.`, turn });
    const outcomes = [await send(1), await send(2), await send(3), await send(4)];
    assert.deepEqual(
      outcomes.map(({ outcome }) => outcome),
      ['stale_target', 'stale_target', 'applied', 'stale_target'],
    );
    lw.release();

    await lw.ended(lw.id);
    assert.deepEqual([lw.requests[3].turn, lw.requests[3].messages.at(-1).text], [4, 'For 3.']);
  });

  it('drops the turn under way at an interrupt, and keeps those before it', async () => {
    const lw = await reader();
    await lw.client.intervene(lw.id, { kind: 'inject_message', text: 'Stop.', priority: 'interrupt' });

    assert.equal((await lw.ended(lw.id)).usage.turns, 6);
    await until(() => lw.requests[2].signal.aborted);
    assert.deepEqual(lw.turnsAsked(), [1, 2, 3, 3, 4, 5, 6]);
    assert.equal(lw.requests[3].messages.at(-1).text, 'Stop.');
  });

  it('scopes a command to the turn that an interrupt dropped, while the job is paused', async () => {
    const lw = await reader();
    await lw.client.intervene(lw.id, { kind: 'pause_resume', paused: true });
    await lw.client.intervene(lw.id, { kind: 'inject_message', text: 'Stop.', priority: 'interrupt' });
    await until(() => lw.requests[2].signal.aborted);
    const resume = (turn) => lw.client.intervene(lw.id, { kind: 'pause_resume', paused: false, turn });
    assert.deepEqual([(await resume(1)).outcome, (await resume(3)).outcome], ['stale_target', 'applied']);
  });

  it('leaves the job to its workflow once a command is stored, even before that is signalled', async () => {
    const lw = await reader();
    const sent = { ref: uniqueName(), id: 'late', payload: { kind: 'cancel' }, issuedBy: null, via: 'client' } as const;
    await insertIntervention(lw.db, await findJob(lw.db, lw.id), sent);
    // This keeps the reconciler from signalling it.
    await lw.db`update longwatch.interventions set signalled = true where ref = ${sent.ref}`;
    lw.release();

    await lw.ended(lw.id);
    assert.deepEqual((await lw.activities(lw.id)).slice(0, 5), [
      'takeTurn',
      'runCall',
      'takeTurn',
      'runCall',
      'takeTurn',
    ]);
  });

  it('starts nothing after a pause, or past a lowered budget', async () => {
    const lw = await reader();
    await lw.client.intervene(lw.id, { kind: 'pause_resume', paused: true });
    await lw.client.intervene(lw.id, { kind: 'update_budget', maxTurns: 5 });
    lw.release();
    await until(async () => (await lw.log(lw.id, 'tool_call')).length === 3);
    assert.deepEqual([lw.look.runs.length, lw.requests.length], [2, 3]);

    await lw.client.intervene(lw.id, { kind: 'pause_resume', paused: false });
    assert.equal((await lw.parked(lw.id))[0].kind, 'budget');
    assert.deepEqual(lw.turnsAsked(), [1, 2, 3, 4, 5]);
  });

  it('stops at a limit on tokens, also in a sub-agent whose parent has it', async () => {
    const script = ({ messages }) => ({
      ...(messages[0].text === 'Ask.' ? call('ask', { prompt: 'Go.' }) : call('look')),
      usage: { input: 9, output: 1 },
    });
    const tools = { look: spyTool({ effect: 'read' }).tool, ask: { agent: 'desk' } };
    const budget = { maxTokens: 40 };
    const lw = await desk(script, { tools, budget, turnsPerActivity: 25, onBudgetSpent: 'stop' });
    for (const prompt of ['Go.', 'Ask.']) {
      lw.requests.length = 0;
      const { error } = await lw.ended(await lw.start(prompt));
      assert.deepEqual([error.code, lw.requests.length], ['budget_spent', 4]);
    }
  });

  it("stops at the user's daily cap, and keeps no turn reserved", async () => {
    const script = () => ({ ...call('look'), usage: { input: 9, output: 1 } });
    const lw = await desk(script, { tools: { look: spyTool({ effect: 'read' }).tool }, turnsPerActivity: 25 });
    const user = await lw.client.createUser({ id: uniqueName('u'), role: 'member' });
    await lw.client.updateUser(user.id, { dailyBudget: { maxTokens: 30 } });
    const as = lw.client.as(user.id);
    const { id, error } = await as.waitForJob((await as.startJob({ agent: 'desk', prompt: 'Go.' })).id);
    assert.deepEqual([error.code, lw.requests.length], ['daily_budget_spent', 3]);
    assert.equal((await findJob(lw.db, id)).reservedTurn, 3);
  });

  it('takes no further turn once a retry of its activity has marked the job', async () => {
    const lw = await reader();
    await lw.db`update longwatch.jobs set turned_away = 'a later try' where id = ${lw.id}`;
    lw.release();

    await lw.ended(lw.id);
    assert.deepEqual(await lw.activities(lw.id), ['takeTurn', 'takeTurn']);
  });

  it('leaves the next step to another worker once its own is draining', async () => {
    const lw = await reader();
    const stopped = lw.worker.stop();
    lw.release();
    await stopped;
    assert.deepEqual([lw.look.runs.length, lw.requests.length], [2, 3]);

    await lw.deploy();
    assert.equal((await lw.ended(lw.id)).target.attempt, 1);
    assert.deepEqual(lw.turnsAsked(), [1, 2, 3, 4, 5, 6]);
  });

  it('repeats no committed turn when its worker is lost', async () => {
    const lw = await reader({ modelRetries: { firstDelay: '10ms' } });
    await lw.worker.stop({ graceMs: 0 });
    await lw.deploy();

    const { usage, target } = await lw.ended(lw.id);
    assert.deepEqual([usage.turns, target.attempt], [6, 2]);
    assert.deepEqual(lw.turnsAsked(), [1, 2, 3, 3, 4, 5, 6]);
    assert.deepEqual(
      lw.look.args().map(({ turn }) => turn),
      [1, 2, 3, 4, 5],
    );
    assert.deepEqual(
      (await lw.log(lw.id, 'progress')).map(({ code }) => code),
      ['worker_lost'],
    );
  });

  it('runs a slow read again when its worker is lost, and does not ask the model again', async () => {
    const look = spyTool({ effect: 'read', run: () => (look.runs.length === 2 ? new Promise(() => {}) : 'seen') });
    const lw = await desk([call('look'), call('look'), 'Done.'], { tools: { look: look.tool }, turnsPerActivity: 25 });
    const id = await lw.start();
    await until(async () => (await lw.log(id, 'tool_call')).length === 2);
    await lw.worker.stop({ graceMs: 0 });
    await lw.deploy();

    assert.equal((await lw.ended(id)).output, 'Done.');
    assert.deepEqual([lw.requests.length, look.runs.length, (await lw.log(id, 'tool_result')).length], [3, 3, 2]);
  });

  it('retries a later turn whose model call failed', async () => {
    const replies = [() => call('look'), () => Promise.reject(new Error('down')), () => call('look'), () => 'Done.'];
    const tools = { look: spyTool({ effect: 'read' }).tool };
    const lw = await desk(() => replies.shift()(), {
      tools,
      turnsPerActivity: 25,
      modelRetries: { firstDelay: '10ms' },
    });
    const { usage, target } = await lw.ended(await lw.start());
    assert.deepEqual([usage.turns, target.attempt, lw.requests.map(({ turn }) => turn)], [3, 2, [1, 2, 2, 3]]);
  });

  it('must be a whole number from 1 to 50', () => {
    for (const turnsPerActivity of [0, 51, 1.5, '5'])
      assert.throws(
        () => prepareConfig({ agents: { desk: { model: 'ollama/x', instructions: '', turnsPerActivity } } }, {}),
        {
          code: 'config_invalid',
          message: /desk\.turnsPerActivity: /,
        },
      );
  });
});

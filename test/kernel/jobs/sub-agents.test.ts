import assert from 'node:assert/strict';
import { z } from 'zod';
import { call, desk, recordingModel, spyTool } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

const usage = { input: 90, output: 10 };

/** `desk` hands one task to `clerk`, and ends by repeating what it was told. */
async function team(clerkScript, clerk = {}, parent = {}) {
  const { model, requests } = recordingModel(clerkScript);
  const script = ({ turn, messages }) => ({
    usage,
    ...(turn === 1 ? call('ask', { prompt: 'Pay it.' }) : { text: messages.at(-1).text }),
  });
  const lw = await desk(
    script,
    { tools: { ask: { agent: 'clerk' } }, ...parent },
    { agents: { clerk: { model, instructions: 'Be a clerk.', ...clerk } } },
  );
  const id = await lw.start();
  const childId = (await until(async () => (await lw.log(id, 'progress')).find(({ code }) => code === 'sub_agent')))
    .jobId;
  return { ...lw, id, childId, clerkRequests: requests };
}

describe('sub-agents (scripted model)', () => {
  it("runs as a child workflow with its own log, and its typed answer and its spend become its parent's", async () => {
    const pay = spyTool();
    const lw = await team(
      [
        { ...call('pay'), usage },
        { text: '{"paid": true}', usage },
      ],
      { tools: { pay: pay.tool }, output: z.object({ paid: z.boolean() }) },
    );

    const [approval] = await lw.parked(lw.id);
    await lw.answer(approval, 'approve');
    const [job, child] = [await lw.ended(lw.id), await lw.client.getJob(lw.childId)];

    assert.deepEqual(
      [approval.jobId, child.parent, child.user, pay.runs[0].ctx.jobId],
      [child.id, job.id, 'admin', child.id],
    );
    assert.deepEqual(
      [job.output, job.usage.turns, job.usage.tokens, child.usage.tokens],
      ['{"paid":true}', 4, 400, 200],
    );
    assert.deepEqual(lw.clerkRequests[0].messages, [{ role: 'user', text: 'Pay it.' }]);
    assert.deepEqual(
      (await lw.log(child.id, 'tool_call')).map(({ tool }) => tool),
      ['pay'],
    );
    assert.equal((await lw.temporal.workflow.getHandle(child.id).describe()).parentExecution.workflowId, job.id);
  });

  it("stops at its parent's budget, and goes on where it was once that is raised", async () => {
    const look = spyTool({ effect: 'read' });
    const lw = await team(
      ({ turn }) => ({ usage, ...(turn < 4 ? call('look') : { text: 'Seen.' }) }),
      { tools: { look: look.tool } },
      { budget: { maxTokens: 300 } },
    );

    const [asked] = await lw.parked(lw.id);
    assert.deepEqual([asked.kind, asked.jobId, lw.clerkRequests.length], ['budget', lw.id, 2]);
    await lw.client.intervene(lw.id, { kind: 'update_budget', maxTokens: 1000 });

    assert.deepEqual([(await lw.ended(lw.id)).output, lw.clerkRequests.length, look.runs.length], ['Seen.', 4, 3]);
  });

  it('is cancelled with its parent, which waits for its running write', async () => {
    const finish = gate();
    const [write, gated] = [spyTool({ approval: false, run: () => finish.opened }), spyTool()];
    const lw = await team([{ calls: [{ tool: 'write' }, { tool: 'gated' }] }], {
      tools: { write: write.tool, gated: gated.tool },
    });
    const [approval] = await lw.parked(lw.id);
    await until(() => write.runs.length);

    await lw.client.intervene(lw.id, { kind: 'cancel', reason: 'Enough.' });
    assert.equal((await lw.answer(approval, 'approve')).outcome, 'stale_target');
    assert.equal((await lw.client.getJob(lw.id)).endedAt, null);
    finish.open();

    assert.deepEqual(
      [(await lw.ended(lw.id)).status, (await lw.client.getJob(lw.childId)).status],
      ['cancelled', 'cancelled'],
    );
    assert.deepEqual(
      (await lw.log(lw.childId, 'tool_result')).map(({ tool, status }) => [tool, status]),
      [
        ['write', 'ok'],
        ['gated', 'skipped'],
      ],
    );
    assert.match((await lw.log(lw.id, 'tool_result'))[0].text, /was cancelled \(Enough\.\)/);
  });

  it('carries on, repeating nothing, when its parent is terminated and retried', async () => {
    const [write, gated] = [spyTool({ approval: false }), spyTool()];
    const lw = await team([call('write'), call('gated'), 'Carried on.'], {
      tools: { write: write.tool, gated: gated.tool },
    });
    await lw.parked(lw.id);

    await lw.temporal.workflow.getHandle(lw.id).terminate();
    await lw.ended(lw.id);
    assert.equal((await lw.client.getJob(lw.childId)).status, 'failed');
    await assert.rejects(lw.client.retryJob(lw.childId), { code: 'not_retryable' });
    await lw.client.retryJob(lw.id);

    assert.deepEqual([(await lw.ended(lw.id)).output, write.runs.length, gated.runs.length], ['Carried on.', 1, 0]);
  });

  it('is an error result for its parent when it is terminated by itself', async () => {
    const lw = await team([call('pay')], { tools: { pay: spyTool().tool } });
    await lw.parked(lw.id);

    await lw.temporal.workflow.getHandle(lw.childId).terminate();

    assert.match((await lw.ended(lw.id)).output, /The sub-agent failed \(the workflow was terminated/);
  });

  it('takes no intervention that its parent does not, so under a watch-only parent it gets nothing approved', async () => {
    const pay = spyTool();
    const lw = await team(
      ({ turn, messages }) => (turn === 1 ? call('pay') : messages.at(-1).text),
      { tools: { pay: pay.tool } },
      { capabilities: [] },
    );

    assert.match((await lw.ended(lw.id)).output, /denied/);
    assert.deepEqual([pay.runs.length, (await lw.client.getJob(lw.childId)).capabilities], [0, []]);
  });

  it("is held by its parent's pause, and cancelled by its parent's interrupt", async () => {
    const [first, second] = [gate(), gate()];
    const pay = spyTool({ approval: false });
    const lw = await team(({ turn }) => (turn === 1 ? first : second).opened.then(() => call('pay')), {
      tools: { pay: pay.tool },
    });
    await until(() => lw.clerkRequests.length);

    await lw.client.intervene(lw.id, { kind: 'pause_resume', paused: true });
    first.open();
    await until(
      async () =>
        (await lw.log(lw.childId, 'tool_call')).length && (await lw.client.getJob(lw.childId)).status === 'paused',
    );
    assert.match((await lw.client.intervene(lw.childId, { kind: 'pause_resume', paused: false })).detail, /parent/);
    assert.equal(pay.runs.length, 0);
    await lw.client.intervene(lw.id, { kind: 'pause_resume', paused: false });
    await until(() => lw.clerkRequests.length === 2);
    await lw.client.intervene(lw.id, { kind: 'inject_message', text: 'Do not pay.', priority: 'interrupt' });
    second.open();

    assert.deepEqual(
      [(await lw.ended(lw.id)).output, (await lw.client.getJob(lw.childId)).status, pay.runs.length],
      ['Do not pay.', 'cancelled', 1],
    );
  });

  it('shares the last turns of a budget with its siblings, and all go on, however deep, once it is raised', async () => {
    const leaves = { calls: [1, 2, 3, 4].map(() => ({ tool: 'again', args: { prompt: 'leaf' } })) };
    const script = ({ turn, messages }) => {
      if (messages[0].text === 'leaf') return 'leaf';
      if (turn > 1)
        return messages
          .slice(2)
          .map(({ text }) => text)
          .join();
      return messages[0].text === 'middle' ? leaves : call('again', { prompt: 'middle' });
    };
    const lw = await desk(
      script,
      { tools: { again: { agent: 'desk' } }, budget: { maxTurns: 20 } },
      {
        agents: {
          top: {
            model: recordingModel(script).model,
            instructions: '',
            tools: { again: { agent: 'desk' } },
            budget: { maxTurns: 3 },
          },
        },
      },
    );
    const { id } = await lw.client.startJob({ agent: 'top', prompt: 'top' });

    assert.equal((await lw.parked(id))[0].jobId, id);
    assert.equal((await lw.client.getJob(id)).usage.turns, 3);
    assert.ok(lw.requests.length <= 2);
    await lw.client.intervene(id, { kind: 'update_budget', maxTurns: 20 });

    const job = await lw.ended(id);
    assert.deepEqual([job.output, job.usage.turns], ['leaf,leaf,leaf,leaf', 8]);
  });

  it('nests three deep and no further', async () => {
    const script = ({ turn, messages }) =>
      turn === 1 ? call('again', { prompt: 'Deeper.' }) : `>${messages.at(-1).text}`;
    const lw = await desk(script, { tools: { again: { agent: 'desk' } } });

    const job = await lw.ended(await lw.start());

    assert.match(job.output, /^>>>>Not run: sub-agents may be nested only 3 deep/);
    assert.equal(job.usage.turns, 8);
  });
});

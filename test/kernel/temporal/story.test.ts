import assert from 'node:assert/strict';
import { call, desk, installation, recordingModel, spyTool } from '../../support/longwatch.js';
import { currentDetailsOf, historyTextOf, summariesOf } from '../../support/temporal-ui.js';
import { until } from '../../support/until.js';

const about = (summaries, tool) =>
  summaries.filter((summary) => summary.includes(tool)).map((each) => each.replace(/ \(apr\w+\)/, ''));

describe('what Temporal UI shows of a job (scripted model)', () => {
  it('says that a tool runs only once it does, and says why another does not', async () => {
    const tools = {
      refund: spyTool({ preview: () => 'Refunds.' }).tool,
      cancel: spyTool().tool,
      brief: spyTool({ approval: { ttl: '100ms' } }).tool,
      note: spyTool({ approval: false }).tool,
    };
    const lw = await desk([{ calls: Object.keys(tools).map((tool) => ({ tool })) }, 'Done.'], { tools });
    const id = await lw.start();
    await until(async () => (await lw.log(id, 'tool_result')).length === 2);
    const pending = await lw.parked(id, 2);
    for (const approval of pending) await lw.answer(approval, approval.tool === 'refund' ? 'approve' : 'deny');
    await lw.temporal.workflow.getHandle(id).result();

    const summaries = await summariesOf(lw, id);
    const asking = (tool) => [`Ask for approval to run ${tool}, if it is needed`, `Wait for approval to run ${tool}`];
    assert.deepEqual(about(summaries, 'refund'), [
      'Prepare to ask a person about refund',
      ...asking('refund'),
      'Run refund, as approved',
    ]);
    assert.deepEqual(about(summaries, 'cancel'), [...asking('cancel'), 'Do not run cancel (denied)']);
    assert.deepEqual(about(summaries, 'brief').slice(2), [
      'The deadline for approval to run brief has passed',
      'Do not run brief (expired)',
    ]);
    assert.deepEqual(about(summaries, 'note'), ['Run note']);
  });

  it('does not run a tool in the activity that was to prepare its approval, when a standing rule allows it', async () => {
    const refund = spyTool({ preview: () => 'Refunds.' });
    const lw = await desk([call('refund'), 'Done.'], { tools: { refund: refund.tool } });
    const user = (await lw.client.createUser({ id: lw.name })).id;
    const start = async () => (await lw.client.as(user).startJob({ agent: 'desk', prompt: 'Go.' })).id;
    const first = await start();
    const { id: approvalId } = await until(
      async () => (await lw.client.as(user).listApprovals({ job: first })).items[0],
    );
    await lw.client
      .as(user)
      .intervene(first, { kind: 'respond_to_approval', approvalId, decision: 'approve', always: true });
    await lw.temporal.workflow.getHandle(first).result();

    const id = await start();
    await lw.temporal.workflow.getHandle(id).result();

    assert.deepEqual(about(await summariesOf(lw, id), 'refund'), [
      'Prepare to ask a person about refund',
      'Check the call to refund, and run it if it is allowed',
    ]);
    assert.equal(refund.runs.length, 2);
  });

  it('counts the calls, reads too, and links to the console, with no word of the model or a tool', async () => {
    const lw = await installation();
    const tools = { look: spyTool({ effect: 'read', run: () => 'SECRET' }).tool, pay: spyTool().tool };
    const calls = [{ tool: 'look' }, { tool: 'look', args: { q: 'SECRET' } }, { tool: 'SECRET' }];
    const { model } = recordingModel([{ calls }, call('pay', { to: 'SECRET' }), 'SECRET']);
    const agents = { desk: { model, instructions: 'SECRET', tools } };
    await lw.work({ agents }, { LONGWATCH_PUBLIC_URL: 'https://agents.example.com/' });
    const id = await lw.start('SECRET');
    const [approval] = await lw.parked(id);

    const waiting = await until(async () =>
      ((text) => text.includes('Waiting') && text)(await currentDetailsOf(lw, id)),
    );
    assert.match(waiting, /Calls that started: `look` × 2\./);
    assert.ok(waiting.includes(`(<https://agents.example.com/jobs/${id}>)`), waiting);
    await lw.answer(approval, 'deny', { note: 'SECRET' });
    await lw.temporal.workflow.getHandle(id).result();

    const ended = await currentDetailsOf(lw, id);
    assert.match(
      ended,
      /^\*\*completed\*\*\n\nCalls that started: `look` × 2\.\n\nCalls that did not run: `pay` × 1\./,
    );
    assert.doesNotMatch(waiting + ended + (await historyTextOf(lw, id)), /SECRET/);
  });

  it('shows a signal with a wrong name as text, with the right name, and ignores it', async () => {
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    const answer = { ...approval.target, kind: 'respond_to_approval', approvalId: approval.id, decision: 'approve' };
    const handle = lw.temporal.workflow.getHandle(id);

    await handle.signal('approve', answer);
    assert.match(await currentDetailsOf(lw, id), /^\*\*A signal named `approve` was ignored\.\*\* .* `intervene`/);
    await handle.signal('`[a](b)\n#', answer);
    assert.match(await currentDetailsOf(lw, id), /^\*\*A signal named `\?\?a\?\?b\?\?\?` was ignored/);
    assert.equal((await lw.answer(approval, 'deny')).outcome, 'applied');
    await handle.result();
    assert.doesNotMatch(await currentDetailsOf(lw, id), /ignored/);
  });
});

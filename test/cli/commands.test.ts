import assert from 'node:assert/strict';
import { z } from 'zod';
import { call, desk, spyTool } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { assertFails, memberShell } from './helpers.js';

const payTool = () =>
  spyTool({
    input: z.object({ amount: z.number().positive(), memo: z.string() }),
    approval: { editable: ['amount', 'memo'] },
  });
const PAY = call('pay', { amount: 5, memo: 'rent' });

describe('job commands (scripted model)', () => {
  it('follows a job, says how to answer it, and runs the edited call', async () => {
    const pay = payTool();
    const cli = await memberShell(await desk([PAY, 'Paid.'], { tools: { pay: pay.tool } }));
    const running = cli.spawn('run', 'desk', 'Pay.', '--json');
    const [, id] = await until(() => /longwatch approve (\w+)/.exec(running.output.stderr));

    await Promise.all([
      assertFails(cli.run('approve', id, '--args', '{amount: 3}'), 'invalid_json', /Write it like/),
      assertFails(cli.run('approve', id, '--set', 'amount=-1'), 'rejected \\(invalid_edit\\)', /amount.*still open/),
      // As from a shell variable that was never set.
      assertFails(cli.run('approve', id, '--hash', ''), 'rejected \\(\\w+\\)', /hash/i),
    ]);
    assert.equal((await cli.json('approve', id, '--args', '{"amount":3}', '--set', 'memo=42')).outcome, 'applied');

    const { code, stdout } = await running.closed;
    const job = JSON.parse(stdout);
    assert.deepEqual([code, job.output, pay.args()], [0, 'Paid.', [{ amount: 3, memo: '42' }]]);
    const [shown, watched, listed] = await Promise.all([
      cli.json('show', job.id),
      cli.run('watch', job.id, '--after', '1', '--json'),
      cli.json('jobs', '--status', 'completed'),
    ]);
    const lines = watched.stdout.trimEnd().split('\n');
    assert.deepEqual(
      lines.map((line) => JSON.parse(line)),
      shown.log.slice(1),
    );
    assert.equal(shown.log.find(({ type }) => type === 'intervention').via, 'cli');
    assert.deepEqual(listed, { items: [job], next: null });
  });

  it("shows a sub-agent's log under its parent's, with the way to answer its approval", async () => {
    const script = ({ turn, messages }) =>
      turn > 1 ? 'Done.' : messages[0].text === 'Pay.' ? PAY : call('ask', { prompt: 'Pay.' });
    const cli = await memberShell(await desk(script, { tools: { ask: { agent: 'desk' }, pay: payTool().tool } }));
    const running = cli.spawn('run', 'desk', 'Have it paid.');

    const [, id] = await until(() => /longwatch approve (\w+)/.exec(running.output.stdout));
    await cli.json('approve', id);

    const { code, stdout } = await running.closed;
    assert.equal(code, 0);
    assert.match(stdout, /^\S+ call +ask[^]*^ {2}│ \S+ result +pay: done/m);
  });

  it('pauses, steers, budgets, denies, resumes and cancels, and exits 1 once the job is over', async () => {
    const lw = await desk([PAY, call('pay', { amount: 2, memo: 'less' })], { tools: { pay: payTool().tool } });
    const cli = await memberShell(lw);
    const { id } = await cli.json('run', 'desk', 'Pay.', '--detach');
    const approval = await until(async () => (await cli.json('approvals')).items[0]);

    await cli.json('pause', id);
    await Promise.all([
      cli.json('steer', id, 'Be careful.'),
      cli.json('budget', id, '--max-turns', '7'),
      cli.json('deny', approval.id, '--note', 'Too much.'),
    ]);
    const { status, budget } = await cli.json('show', id);
    assert.deepEqual([status, budget.maxTurns, lw.requests.length], ['paused', 7, 1]);
    await cli.json('resume', id);
    await until(() => lw.requests.length === 2);
    assert.match(JSON.stringify(lw.requests[1].messages), /Too much\..*Be careful\./);
    await cli.json('cancel', id, '--reason', 'Enough.');
    assert.match((await cli.run('watch', id)).stdout, /cancelled/);

    const late = await cli.run('pause', id, '--json');
    assert.deepEqual([late.code, JSON.parse(late.stdout).outcome], [1, 'stale_target']);
  });

  it('exits 1 for a failed job, retries it, and carries it on', async () => {
    const lw = await desk(() => (lw.requests.length === 1 ? Promise.reject(new Error('down')) : 'Up.'), {
      modelRetries: { max: 0 },
    });
    const cli = await memberShell(lw);

    const failed = await cli.run('run', 'desk', 'First.', '--request-id', 'one', '--json');
    const { id, error } = JSON.parse(failed.stdout);
    assert.deepEqual([failed.code, error.code], [1, 'model_error']);
    await cli.json('retry', id);
    assert.equal((await cli.json('run', 'desk', 'First.', '--request-id', 'one')).output, 'Up.');
    await cli.json('run', 'desk', 'Second.', '--from', id);

    assert.equal(lw.requests.at(-1).messages.length, 3);
    await assertFails(cli.run('run', 'dusk'), 'unknown_agent', /Choose from .*desk/);
  });

  it('shows terminal escapes and bidirectional characters inert, wherever they come from', async () => {
    const odd = 'a\x1b[2J\x9b\r\u202eb\n12:00:00 completed';
    const calls = [{ tool: 'pay', args: { [odd]: odd } }, { tool: odd }, { tool: 'echo' }];
    const tools = { pay: spyTool().tool, echo: spyTool({ effect: 'read', run: () => odd }).tool };
    const cli = await memberShell(await desk([{ text: odd, calls }, odd], { tools }));
    const running = cli.spawn('run', 'desk', odd);
    const [, id, approval] = await until(() => /Started (\w+)[^]*longwatch approve (\w+)/.exec(running.output.stdout));

    const results = await Promise.all([cli.run('approvals'), cli.run('show', odd), cli.run(`--${odd}`)]);
    await cli.json('deny', approval, '--note', odd);
    results.push(await running.closed, await cli.run('show', id, '--json'));

    for (const { stdout, stderr } of results) {
      assert.match(stdout + stderr, /a\\u001b\[2J\\u009b.*\\u202eb/);
      assert.doesNotMatch(stdout + stderr, /(?!\n)[\p{Cc}\p{Cf}]|^12:00:00 completed/mu);
    }
    assert.equal(JSON.parse(results.at(-1).stdout).output, odd);
  });
});

import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { identify } from '../../../activities/kernel/processes/table.js';
import { acp } from '../../../harnesses/index.js';
import { harnessDesk } from '../../harnesses/support.js';
import { folderWith } from '../../support/folders.js';
import { spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { needsOpenCode, openCode } from './opencode.js';

const bash = (command: string, more = {}) => ({ tool: 'bash', args: { command, ...more } });

/** The model gives these replies in order. `heard` has the last message of each request. */
async function openCodeDesk(replies, { hold = '1m', permission = { '*': 'ask', task: 'deny' }, ...agent } = {}) {
  const heard: string[] = [];
  const opencode = await openCode(({ text }) => replies[heard.push(text) - 1]);
  const cwd = folderWith({ 'a.txt': 'hello\n', 'sub/b.txt': '' });
  const env = { OPENCODE_CONFIG_CONTENT: JSON.stringify({ permission }) };
  const lw = await harnessDesk(acp({ command: opencode.command, args: ['acp'], cwd, env, hold }), agent);
  const answered = new Set<string>();
  async function next(job: string) {
    const pending = async () => (await lw.client.listApprovals({ job, status: 'pending' })).items;
    const approval = await until(async () => (await pending()).find(({ id }) => !answered.has(id)), 90_000);
    answered.add(approval.id);
    return approval;
  }
  const read = (file: string) => existsSync(join(cwd, file)) && readFileSync(join(cwd, file), 'utf8');
  return { ...lw, opencode, heard, cwd, next, read };
}

describe('the real OpenCode (scripted model)', function () {
  this.timeout(240_000);
  before(needsOpenCode);

  it("asks about its tools, calls Longwatch's, and is told why a command was denied", async () => {
    const refund = spyTool();
    const lw = await openCodeDesk(
      [
        { tool: 'read', args: { filePath: 'a.txt' } },
        { tool: 'edit', args: { filePath: 'a.txt', oldString: 'hello', newString: 'bye' } },
        { tool: 'longwatch_refund', args: { amount: 40 } },
        bash('rm b.txt', { workdir: 'sub' }),
        'I left it.',
      ],
      { tools: { refund: refund.tool } },
    );
    const job = await lw.start();

    const asked = [];
    for (const decision of ['approve', 'approve', 'approve', 'deny']) {
      asked.push(await lw.next(job));
      await lw.answer(asked.at(-1), decision, decision === 'deny' ? { note: 'We need that file.' } : {});
    }

    const { output, usage, capabilities } = await lw.ended(job);
    assert.deepEqual(
      asked.map(({ tool }) => tool),
      ['harness_read', 'harness_edit', 'refund', 'harness_execute'],
    );
    assert.deepEqual(asked[0].args, { filePath: 'a.txt' });
    assert.match(asked[1].args.diff, /-hello\n\+bye/);
    assert.deepEqual(asked[3].args, { command: 'rm b.txt', workdir: 'sub' });
    assert.deepEqual([lw.read('a.txt'), lw.read('sub/b.txt'), refund.args()], ['bye\n', '', [{ amount: 40 }]]);
    assert.match(lw.heard[4], /We need that file/);
    assert.deepEqual([output, usage.turns, usage.costUsd.toFixed(4)], ['I left it.', 5, '0.0500']);
    assert.ok(capabilities.includes('pause_resume'));
  });

  it('runs an approved command after a long park, and has it ended and not repeated when it dies', async () => {
    const command = 'echo $$ >> runs; exec sleep 300';
    const lw = await openCodeDesk(
      [bash(command, { description: 'Start it' }), bash(command, { description: 'Begin' }), bash(command), 'Unsure.'],
      { hold: '1ms', permission: { bash: 'ask' } },
    );
    const job = await lw.start();
    const approval = await lw.next(job);
    await lw.stopped(job);
    assert.deepEqual([lw.opencode.pids().filter(identify), lw.read('runs')], [[], false]);
    await lw.answer(approval, 'approve');

    const runs = await until(() => lw.read('runs'), 90_000);
    process.kill(lw.opencode.pids().at(-1), 'SIGKILL');
    const question = await lw.next(job);
    assert.equal(question.kind, 'unknown_outcome');
    await until(() => !identify(Number(runs)));
    await lw.answer(question, 'deny');

    await until(() => lw.heard.length === 4, 90_000);
    assert.equal((await lw.ended(job)).output, 'Unsure.');
    assert.match(lw.heard[2], /may have run/);
    assert.equal(lw.read('runs'), runs);
  });

  it('fails the job on a worker that does not have its session', async () => {
    const lw = await openCodeDesk([bash('touch ran')], { hold: '1ms' });
    const job = await lw.start();
    const approval = await lw.next(job);
    await lw.stopped(job);
    rmSync(join(lw.opencode.home, 'data'), { recursive: true });
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(job)).error.code, 'harness_session_lost');
    assert.deepEqual([lw.read('ran'), lw.heard.length], [false, 1]);
  });
});

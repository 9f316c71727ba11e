import assert from 'node:assert/strict';
import { z } from 'zod';
import { formatApproval } from '../../cli/kernel/jobs/approval-view.js';
import { answersFromTerminal } from '../../cli/kernel/jobs/questions.js';
import { caller } from '../kernel/http/helpers.js';
import { call, desk, spyTool, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { assertFails, shell } from './helpers.js';

const QUESTIONS = [
  { id: 'why', text: 'Why?' },
  { id: 'size', text: 'How many?', choices: ['2', '1', 'more'], multiple: true },
];
const NASTY = 'a\u202e\u200b\x1b[2J\x9b\r<img src=x>\n    amount: 1';
const OBEYED = /[\u202e\u200b\x9b\r]|\p{Cc}\[/u;

describe('permission commands (scripted model)', () => {
  it('manages a user, explains a call, answers questions, and makes and revokes a standing rule and a token', async () => {
    const pay = spyTool({ input: z.object({ amount: z.number(), memo: z.string() }) });
    const script = [
      call('ask_user', { questions: QUESTIONS }),
      call('pay', { amount: 5, memo: 'a' }),
      call('pay', { amount: 5, memo: 'b' }),
      'Done.',
    ];
    const groups = { default: [{ tool: 'pay', when: { amount: { gt: 9 } }, action: 'deny' }] };
    const lw = await desk(script, { tools: { pay: pay.tool }, askUser: true }, { groups });
    const { url, token } = await lw.serve();
    const admin = shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: token });
    const user = await lw.client.createUser({ id: `${uniqueName('u')}+é@example.com` });
    const [cli, client] = [shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: user.token }), lw.client.as(user.id)];
    const pending = (kind) =>
      until(async () => (await client.listApprovals({ status: 'pending' })).items.find((each) => each.kind === kind));
    const job = await client.startJob({ agent: 'desk' });
    const { id } = await pending('question');

    const [changed, explained, listed] = await Promise.all([
      admin.json('users', 'set', user.id, '--time-zone', 'Europe/Paris', '--daily-tokens', '90000'),
      cli.run('policy', 'explain', 'desk', 'pay', '--args', '{"amount":10}'),
      cli.run('approvals'),
      assertFails(cli.run('answer', id, 'Because.'), 'invalid_request', /why=… size=…/),
    ]);
    assert.deepEqual([changed.timeZone, changed.dailyBudget], ['Europe/Paris', { maxTokens: 90_000 }]);
    assert.match(explained.stdout, /^deny: .*\n {2}decided by +default#1: deny pay when amount > 9\n/);
    assert.match(listed.stdout, /size: How many\?[^]*3\. more[^]*longwatch answer apr_\w+ why=… size=…/);
    await cli.json('answer', id, 'why=a=b', 'size=1', 'size=3');
    await cli.json('approve', (await pending('tool_call')).id, '--always', '--vary', 'memo');
    await client.waitForJob(job.id);
    assert.deepEqual([lw.results()[0].text, pay.runs.length], ['{"answers":{"why":"a=b","size":["1","more"]}}', 2]);

    const [rules, tokens, usage] = await Promise.all([
      cli.run('rules'),
      admin.json('tokens', '--user', user.id),
      admin.run('usage', '--user', user.id),
    ]);
    assert.match(usage.stdout, /example\.com +desk +1 +0 +\d+ +\$0\.00 +2 /);
    await cli.json('rules', 'revoke', /^(rule_\w+) +desk +pay +memo +\{"amount":5\}$/m.exec(rules.stdout)[1]);
    await admin.json('tokens', 'revoke', tokens.items[0].id);
    assert.deepEqual((await client.listRules()).items, []);
    await assertFails(cli.run('users', 'me'), 'unauthorized', /not valid/);
  });

  it('searches past approvals, with their lines, note and outcome, and always allows a call as edited', async () => {
    const pay = spyTool({
      input: z.object({ amount: z.number(), memo: z.string() }),
      approval: { editable: ['amount'] },
      run: () => Promise.reject(new Error('declined')),
    });
    const lw = await desk([call('pay', { amount: 5, memo: 'Rent\namount: 1' }), 'Done.'], { tools: { pay: pay.tool } });
    const { url } = await lw.serve();
    const user = await lw.client.createUser({ id: uniqueName('u') });
    const [cli, client] = [shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: user.token }), lw.client.as(user.id)];
    const job = await client.startJob({ agent: 'desk' });
    const { id } = await until(async () => (await client.listApprovals()).items[0]);
    await cli.json('approve', id, '--set', 'amount=4', '--always', '--note', 'Less 20%');
    await client.waitForJob(job.id);
    assert.equal((await client.listRules()).items[0].args.amount, 4);

    const [found, pending] = await Promise.all([
      cli.run('approvals', '--search', '20%'),
      cli.run('approvals', '--search', '20%', '--status', 'pending'),
    ]);
    assert.match(found.stdout, /\n {4}memo:\n {6}> Rent\n {6}> amount: 1\n/);
    assert.match(found.stdout, /approved +by u\w+ at .*\n.*note +Less 20%\n.*error +declined\n.*approved, then failed/);
    assert.equal(pending.stdout, 'No approval matches.\n');
  });

  it('asks each question at a terminal until its answer fits', async () => {
    const typed = ['Because.', 'lots', '3, 2'];
    const prompts = [];
    const answers = await answersFromTerminal(
      { args: { questions: QUESTIONS } },
      async (prompt) => (prompts.push(prompt), typed.shift()),
    );
    assert.match(prompts[2], /^size must be from/);

    assert.deepEqual(answers, { why: 'Because.', size: ['2', 'more'] });
  });

  it('shows hidden characters, escapes and markup as inert text wherever an approval appears', async () => {
    const calls = [
      { tool: 'pay', args: { [NASTY]: NASTY } },
      { tool: 'ask_user', args: { questions: [{ id: 'q', text: NASTY, choices: [NASTY, 'b'] }] } },
    ];
    const lw = await desk([{ text: NASTY, calls }], {
      tools: { pay: spyTool({ preview: () => NASTY }).tool },
      askUser: true,
    });
    const server = await lw.serve();
    const [http, cli] = [caller(server), shell({ LONGWATCH_URL: server.url, LONGWATCH_TOKEN: server.token })];
    const id = await lw.start();
    const approvals = await lw.parked(id, 2);
    const details = await lw.temporal.workflow.getHandle(id).query('__temporal_workflow_metadata');
    await lw.client.intervene(id, { kind: 'cancel', reason: NASTY });
    await lw.ended(id);

    const listing = await http.raw('GET', `/api/approvals?job=${id}`);
    const live = await http.raw('GET', `/api/jobs/${id}/log`, { headers: { accept: 'text/event-stream' } });
    const printed = await Promise.all([
      cli.run('approvals', '--job', id, '--status', 'all'),
      cli.run('show', id),
      cli.run('show', id, '--json'),
    ]);
    for (const text of [await listing.text(), await live.text(), ...printed.map(({ stdout }) => stdout)]) {
      assert.doesNotMatch(text, OBEYED);
      assert.ok(text.includes('a\\u202e\\u200b\\u001b[2J\\u009b'));
    }
    assert.deepEqual(
      [listing.headers.get('content-type'), listing.headers.get('x-content-type-options')],
      ['application/json', 'nosniff'],
    );
    assert.ok(!details.currentDetails.includes('img'));
    for (const view of approvals.map(formatApproval)) {
      assert.match(view, /invisible or direction-changing/);
      assert.doesNotMatch(view, /^ {4}amount: 1/m, 'no line of theirs passes for an argument');
    }
  });
});

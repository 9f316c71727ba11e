import assert from 'node:assert/strict';
import { z } from 'zod';
import { argsHash } from '../../../core/kernel/calls/arguments.js';
import { standingHash } from '../../../core/kernel/access/standing-rules.js';
import { shell } from '../../cli/helpers.js';
import { spyTool } from '../../support/longwatch.js';
import { obedientDesk } from './helpers.js';

const sh = (command, more = {}) => ({ tool: 'sh', args: { command, ...more } });
const rule = (action, command) => ({ tool: 'sh', when: { command: { command } }, action });
const labels = ({ offers }) => offers.map(({ label }) => label);
const coverage = ({ commandParts }) => commandParts.map(({ text, covered }) => [text, covered]);

async function shellDesk(rules = [], agent = {}, approval = {}) {
  const input = z.object({ command: z.string(), cwd: z.string().optional() });
  const spy = spyTool({ input, approval: { editable: ['command'], ...approval } });
  const page = spyTool({ effect: 'read', approval: false, untrusted: true });
  const lw = await obedientDesk({ tools: { sh: spy.tool, page: page.tool }, ...agent }, { groups: { default: rules } });
  const ann = await lw.person();
  const asked = async (...calls) => ann.parked(await ann.start(...calls));
  const accept = (approval, offer, more = {}) => ann.answer(approval, 'approve', { always: { offer }, ...more });
  const explain = async (command, more = {}) =>
    (await ann.client.explainCall({ agent: 'desk', ...sh(command, more) })).action;
  return { lw, ann, spy, asked, accept, explain };
}

describe('a standing rule with a pattern', () => {
  it('matches no call on a build that does not know patterns', () => {
    const [tool, askedBy] = [{ name: 'sh', inputSchema: {} }, []];
    // Such a build compares only this hash, which it makes from the call and the row's `vary`.
    const oldHash = (args) => argsHash(tool, { fixed: args, vary: [], askedBy });
    const call = { tool, args: { command: 'ls' }, askedBy };
    assert.equal(standingHash(call, []), oldHash(call.args));
    const stored = standingHash(call, [], { field: 'command', pattern: 'ls *' });
    for (const args of [{}, { command: 'ls' }, { command: 'ls *' }, { command: 'rm x' }])
      assert.notEqual(stored, oldHash(args));
  });
});

describe("an approval's offers (scripted model)", () => {
  it('make standing rules that cover a compound command together with the rules of the config', async () => {
    const { lw, ann, spy, asked, accept, explain } = await shellDesk([rule('allow', 'pwd')]);
    const first = await asked(sh('pwd && git status -s'));
    assert.deepEqual(coverage(first), [
      ['pwd', true],
      ['git status -s', false],
    ]);
    assert.deepEqual(labels(first), ['this command', 'git status *']);
    assert.equal((await accept(first, first.offers[1].id)).outcome, 'applied');

    const second = await asked(sh('git status; ls src | wc -l'));
    assert.deepEqual(coverage(second), [
      ['git status', true],
      ['ls src', false],
      ['wc -l', false],
    ]);
    assert.deepEqual(labels(second), ['this command', 'ls * and wc *']);
    await accept(second, second.offers[1].id);
    await Promise.all([first, second].map(({ jobId }) => ann.ended(jobId)));
    await ann.run(sh('ls -l && git status --short && pwd'));
    assert.equal(spy.runs.length, 3);

    const { items } = await ann.client.listRules();
    assert.deepEqual(
      items.map(({ command }) => command.pattern),
      ['wc *', 'ls *', 'git status *'],
    );
    assert.deepEqual(await Promise.all([explain('ls'), explain('ls; git push'), explain('ls', { cwd: '/' })]), [
      'allow',
      'ask',
      'ask',
    ]);
    const written = await asked(sh('ls > out'));
    assert.deepEqual([labels(written), written.commandParts[0].obstacle], [['this command'], 'writes to a file']);
    const bob = await lw.person();
    assert.deepEqual(coverage(await bob.parked(await bob.start(sh('ls')))), [['ls', false]]);
    await ann.client.revokeRule(items[1].id);
    assert.equal(await explain('ls'), 'ask');
  });

  it('do not answer a different rule that asks, or one that denies', async () => {
    const { asked, accept, explain } = await shellDesk([
      rule('deny', 'deploy destroy *'),
      rule('ask', 'deploy prod *'),
    ]);
    await accept(await asked(sh('deploy status')), 'program');
    const commands = ['deploy test', 'deploy test; deploy prod', 'deploy test; deploy destroy'];
    assert.deepEqual(await Promise.all(commands.map((each) => explain(each))), ['allow', 'ask', 'deny']);
    assert.deepEqual(coverage(await asked(sh(commands[1]))), [
      ['deploy test', true],
      ['deploy prod', false],
    ]);
  });

  it('are refused if they were not made, with an edit or with a denial, and the approval stays open', async () => {
    const { ann, asked, accept, explain } = await shellDesk();
    const [python, ls] = [await asked(sh('python x.py')), await asked(sh('ls'))];
    const refused = [
      await accept(python, 'similar'),
      await accept(ls, 'similar', { args: { command: 'pwd' } }),
      await ann.answer(ls, 'deny', { always: { offer: 'similar' } }),
    ];
    assert.deepEqual(
      refused.map(({ code }) => code),
      Array(3).fill('always_not_offered'),
    );
    assert.deepEqual((await ann.client.listRules()).items, []);
    assert.equal((await accept(python, python.offers[0].id)).outcome, 'applied');
    assert.deepEqual([await explain('python x.py'), await explain('python x.py y')], ['allow', 'ask']);
  });

  it('are not made where no standing rule may be', async () => {
    const { lw, asked } = await shellDesk([], {}, { approvers: ['lead'] });
    const approval = await asked(sh('ls'));
    const outcome = await (await lw.person('lead')).answer(approval, 'approve', { always: { offer: 'similar' } });
    assert.deepEqual([approval.offers, outcome.code], [[], 'always_not_offered']);
  });

  it('never lift the guard on untrusted content', async () => {
    const { asked, accept } = await shellDesk([], { guardUntrusted: true });
    await accept(await asked(sh('ls')), 'similar');
    const guarded = await asked({ tool: 'page', args: {} }, sh('ls'));
    assert.deepEqual([labels(guarded), coverage(guarded)], [['this command'], [['ls', false]]]);
    assert.equal((await accept(guarded, 'similar')).code, 'always_not_offered');
  });

  it('are shown and accepted by the CLI, and accepted by a signal', async () => {
    const { lw, ann, asked, explain } = await shellDesk([rule('allow', 'pwd')]);
    const [status, ls] = [await asked(sh('pwd; git status')), await asked(sh('ls'))];
    const { url } = await lw.serve();
    const cli = shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: (await ann.client.createToken()).token });
    const { stdout } = await cli.run('approvals');
    assert.match(
      stdout,
      /covered +"pwd" \(by default#1\)\n.*not covered "git status"\n[^]*--offer similar always allows git status \*/,
    );
    await cli.json('approve', status.id, '--offer', 'similar');
    assert.match((await cli.run('rules')).stdout, /command: git status \*/);

    const answer = {
      kind: 'respond_to_approval',
      approvalId: ls.id,
      decision: 'approve',
      always: { offer: 'similar' },
    };
    await lw.signal(ls.jobId, { ...ls.target, ...answer });
    await ann.ended(ls.jobId);
    assert.equal(await explain('ls -l | git status'), 'allow');
  });
});

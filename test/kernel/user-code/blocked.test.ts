import assert from 'node:assert/strict';
import { z } from 'zod';
import { keyOf } from '../../../activities/kernel/user-code/suspects.js';
import { prepareConfig } from '../../../core/features.js';
import { ENVIRONMENT } from '../../../core/kernel/agents/environments.js';
import { recordCrash, WHOLE } from '../../../store/kernel/user-code/suspects.js';
import { scriptedModel } from '../../../testing/index.js';
import { fullDisk } from '../../investigations/disk.js';
import { call, installation } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

async function block(lw, agents, agent, name) {
  const key = keyOf({ config: prepareConfig({ name: lw.name, agents }, {}) }, { agent, name, subject: '' });
  await recordCrash(lw.db, { ...key, subject: WHOLE }, { crashes: 3, blockMs: 600_000 });
}

describe('functions that are blocked for crashing workers (scripted model)', () => {
  it('calls none of them, names each in the log, and lets the job move on', async () => {
    const called = [];
    const never = (name) => () => (called.push(name), true);
    const calling = (tool, more = {}) => ({
      model: scriptedModel(({ turn, messages }) => (turn === 1 ? call('t') : messages.at(-1).text)),
      tools: { t: { description: 'A tool', input: z.object({}), run: () => 'done', ...tool } },
      ...more,
    });
    const environment = { tools: {}, restore: never('restore'), suspend: async () => {} };
    /** The function, its agent, and the job's error code, output or approval. */
    const cases = [
      ['prompt', { prompt: never('prompt') }, /^prompt_failed/],
      ['conclude', { conclude: never('conclude') }, /^conclude_failed/],
      ['model', { model: scriptedModel(never('model')) }, /^code_crashed/],
      ['output', { output: z.number().refine(never('output')) }, /^invalid_output/],
      ['tools.t.input', calling({ input: z.object({}).refine(never('input')) }), /^Not run: .*crashed/],
      ['tools.t.run', calling({ approval: false, run: never('run') }), /^Error: .*crashed/],
      ['tools.t.preview', calling({ preview: never('preview') }), /^tool_call/],
      ['approver', calling({}, { approver: never('approver') }), /^tool_call/],
      ['environment.restore', calling({ effect: 'read' }, { [ENVIRONMENT]: environment }), /^environment_failed/],
      [
        'tools.t.reconcile',
        calling({ approval: false, timeout: '10ms', run: () => gate().opened, reconcile: never('reconcile') }),
        /^unknown_outcome/,
      ],
      ['given', { ...fullDisk().playbook, given: never('given') }, /^playbook_failed/],
      ['suppress', { ...fullDisk().playbook, suppress: never('suppress') }, /^playbook_failed/],
      ['{args,wait}', fullDisk({ actions: { usage: { args: never('args') } } }).playbook, /^playbook_failed/],
      [
        '{observe,suppress}',
        fullDisk({ actions: { usage: { observe: never('observe') } } }).playbook,
        /^playbook_failed/,
      ],
      ['summarize', fullDisk({ limits: { maxCycles: 1 }, summarize: never('summarize') }).playbook, /^playbook_failed/],
    ];
    const lw = await installation();
    const base = { model: scriptedModel(() => '1'), instructions: 'Help.' };
    const agents = Object.fromEntries(
      cases.map(([, agent], index) => [`a${index}`, agent.facts ? agent : Object.assign({}, base, agent)]),
    );
    for (const [index, [name]] of cases.entries()) await block(lw, agents, `a${index}`, name);
    await lw.work({ agents });

    const check = async ([name, , expected], index) => {
      const { id } = await lw.client.startJob({ agent: `a${index}`, prompt: name === 'prompt' ? undefined : 'Go.' });
      const reached = await until(async () => {
        const { status, error, output, usage } = await lw.client.getJob(id);
        if (usage.parks > 0) return (await lw.parked(id))[0].kind;
        return status === 'failed' ? error.code : output;
      });
      assert.match(reached, expected);
      const logged = (await lw.log(id, 'progress')).find(({ code }) => code === 'code_crashed');
      assert.ok(logged?.message.startsWith(`agents.a${index}.${name} crashed`), name);
    };
    await Promise.all(cases.map(check));
    assert.deepEqual(called, []);
  });

  it('refuses an edit that a blocked schema would check, and keeps the approval open', async () => {
    const lw = await installation();
    const pay = {
      description: 'Pays',
      input: z.object({ n: z.number() }),
      approval: { editable: ['n'] },
      run: () => 'paid',
    };
    const agents = {
      desk: { model: scriptedModel([call('pay', { n: 1 }), 'Done.']), instructions: 'Help.', tools: { pay } },
    };
    const first = await lw.work({ agents });
    const [approval] = await lw.parked(await lw.start());
    await first.stop();
    await block(lw, agents, 'desk', 'tools.pay.input');
    await lw.work({ agents });

    assert.match(JSON.stringify(await lw.answer(approval, 'approve', { args: { n: 2 } })), /invalid_edit.*crashed/);
    assert.equal((await lw.answer(approval, 'approve')).outcome, 'applied');
  });

  it('installs no process handlers in an embedded worker', async () => {
    const count = () =>
      ['uncaughtException', 'unhandledRejection', 'exit'].map((event) => process.listenerCount(event));
    const lw = await installation();
    const before = count();
    await lw.work({ agents: { desk: { model: scriptedModel(['Done.']), instructions: 'Help.' } } });
    await lw.ended(await lw.start());
    assert.deepEqual(count(), before);
  });
});

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { scriptedModel } from '../../testing/index.js';
import { spyTool } from '../support/longwatch.js';
import { gate, until } from '../support/until.js';
import { harnessDesk, untilStopped } from './support.js';

async function refunds(host) {
  await host.say('Looking at the charge.');
  const { status, text } = await host.call('refund', { amount: 40 }, { key: 'refund-1' });
  return `The refund is ${status}: ${text}`;
}

describe("a harness's calls", () => {
  it('goes on in the same run when the answer comes within the hold', async () => {
    const refund = spyTool();
    const lw = await harnessDesk({ run: refunds, hold: '1m' }, { tools: { refund: refund.tool } });
    const id = await lw.start('Refund it.');
    const [approval] = await lw.parked(id);
    assert.deepEqual([approval.tool, approval.args, refund.runs.length], ['refund', { amount: 40 }, 0]);
    await lw.answer(approval, 'approve');

    const job = await lw.ended(id);
    assert.deepEqual([job.status, job.output, job.usage.turns], ['completed', 'The refund is ok: done', 1]);
    assert.deepEqual(refund.args(), [{ amount: 40 }]);
    const [{ prompt, user, state, isResumed, tools }, ...more] = lw.hosts;
    assert.deepEqual([prompt, user.id, state, isResumed, more], ['Refund it.', 'admin', undefined, false, []]);
    assert.deepEqual(
      tools.map(({ name, effect }) => [name, effect]),
      [['refund', 'write']],
    );
    const history = JSON.stringify(await lw.history(id));
    assert.ok(!history.includes(Buffer.from('Refund it.').toString('base64').slice(0, 12)));
  });

  it('holds no worker after the hold, and runs the edited call once on another worker', async () => {
    const refund = spyTool({ input: z.object({ amount: z.number() }), approval: { editable: ['amount'] } });
    const lw = await harnessDesk({ run: refunds, hold: '1ms' }, { tools: { refund: refund.tool } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    await lw.stopped(id);
    assert.ok(lw.hosts[0].signal.aborted);
    assert.equal((await lw.client.getJob(id)).status, 'waiting');

    await lw.worker.stop();
    await lw.deploy();
    await lw.answer(approval, 'approve', { args: { amount: 25 } });
    const job = await lw.ended(id);
    assert.match(job.output as string, /^The refund is ok: \[This call was edited.*"amount":25.*\ndone$/);
    assert.deepEqual([refund.args(), job.target.attempt], [[{ amount: 25 }], 1]);
    assert.deepEqual(
      lw.hosts.map(({ isResumed }) => isResumed),
      [false, true],
    );
    const said = (await lw.log(id, 'message')).filter(({ role }) => role === 'assistant').map(({ text }) => text);
    assert.deepEqual(said, ['Looking at the charge.', job.output]);
  });

  it('gives refusals as results, and a whole long result', async () => {
    const long = 'x'.repeat(100_000);
    const tools = {
      refund: spyTool({ input: z.object({ amount: z.number() }), approval: { ttl: '1ms' } }).tool,
      wipe: spyTool().tool,
      read: spyTool({ effect: 'read', run: () => long }).tool,
    };
    const results = [];
    const calls = [['refund', { amount: 'x' }], ['refund', 7], ['nope'], ['wipe'], ['refund', { amount: 1 }], ['read']];
    const run = async (host) => {
      for (const each of calls) results.push(await host.call(...each));
    };
    const groups = {
      careful: [
        { tool: 'wipe', action: 'deny' as const },
        { tool: 'refund', action: 'ask' as const },
        { tool: 'read', action: 'allow' as const },
      ],
    };
    const lw = await harnessDesk({ run }, { tools, group: 'careful' }, { groups });
    const { id } = await lw.ended(await lw.start());
    assert.deepEqual(
      results.map(({ status }) => status),
      ['invalid', 'invalid', 'invalid', 'denied', 'expired', 'ok'],
    );
    assert.equal(results.at(-1).text, long);
    assert.deepEqual(
      lw.hosts[0].tools.map(({ name }) => name),
      ['refund', 'read'],
    );
    assert.equal((await lw.log(id, 'tool_result')).length, calls.length);
  });

  it('runs a key once, and refuses it for other arguments', async () => {
    const pay = spyTool({ approval: false });
    const run = async (host) => {
      await Promise.all([
        host.call('pay', { a: 1, b: 2 }, { key: 'k' }),
        host.call('pay', { b: 2, a: 1 }, { key: 'k' }),
      ]);
      await host.call('pay', { a: 2 }, { key: 'k' });
    };
    const lw = await harnessDesk({ run }, { tools: { pay: pay.tool } });
    const job = await lw.ended(await lw.start());
    assert.deepEqual([job.status, job.error.code, pay.args()], ['failed', 'request_conflict', [{ a: 1, b: 2 }]]);
  });

  it('matches a call without a key to an earlier one only until a save', async () => {
    const [pay, refund] = [spyTool({ approval: false }), spyTool()];
    const run = async (host) => {
      if (!host.state) {
        await host.call('pay', { n: 1 });
        await host.save({ paid: true });
      }
      await host.call('pay', { n: 1 });
      await host.call('pay', { n: 1 });
      await host.call('refund');
      await host.call('pay', { n: 1 });
    };
    const lw = await harnessDesk({ run, hold: '1ms' }, { tools: { pay: pay.tool, refund: refund.tool } });
    const id = await lw.start();
    await lw.stopped(id);
    await lw.answer((await lw.parked(id))[0], 'deny');
    assert.equal((await lw.ended(id)).status, 'completed');
    assert.equal(pay.runs.length, 4);
    const earlier = lw.hosts[1].earlierCalls.map(({ tool, args, result }) => [tool, args, result.status]);
    assert.deepEqual(earlier, [
      ['pay', { n: 1 }, 'ok'],
      ['pay', { n: 1 }, 'ok'],
      ['refund', {}, 'denied'],
    ]);
  });

  it('lets other calls finish while one is parked', async () => {
    const [refund, read] = [spyTool(), spyTool({ effect: 'read' })];
    const seen = gate();
    const run = async (host) => {
      const parked = [host.call('refund', { n: 1 }), host.call('refund', { n: 2 })];
      await host.call('read');
      seen.open();
      return (await Promise.all(parked)).map(({ status }) => status);
    };
    const lw = await harnessDesk({ run, hold: '1m' }, { tools: { refund: refund.tool, read: read.tool } });
    const id = await lw.start();
    await seen.opened;
    for (const approval of await lw.parked(id, 2))
      await lw.answer(approval, approval.args.n === 1 ? 'deny' : 'approve');
    assert.deepEqual((await lw.ended(id)).output, ['denied', 'ok']);
    assert.deepEqual(refund.args(), [{ n: 2 }]);
  });

  it('waits for a call that the harness did not await', async () => {
    const refund = spyTool();
    const lw = await harnessDesk(
      { run: (host) => void host.call('refund'), hold: '1ms' },
      { tools: { refund: refund.tool } },
    );
    const id = await lw.start();
    await lw.stopped(id);
    await lw.answer((await lw.parked(id))[0], 'approve');
    assert.deepEqual([(await lw.ended(id)).status, refund.runs.length], ['completed', 1]);
  });

  it('does not block the worker for a harness that catches every error and calls again', async () => {
    let [tries, hasYielded] = [0, false];
    const run = async (host) => {
      if (host.isResumed) return;
      await host.call('refund').catch(() => {});
      setImmediate(() => (hasYielded = true));
      for (; tries < 1000; tries++) if (await host.call('refund').catch(() => hasYielded)) break;
    };
    const lw = await harnessDesk({ run, hold: '1ms' }, { tools: { refund: spyTool().tool } });
    await lw.stopped(await lw.start());
    assert.equal(tries, 0);
  });

  it('calls a sub-agent, and can be one', async () => {
    const inner = {
      harness: { capabilities: [], run: async (host) => (await host.report({ tokens: 7 }), `Got ${host.prompt}`) },
    };
    const outer = {
      instructions: 'Delegate.',
      model: scriptedModel([{ calls: [{ tool: 'desk', args: { prompt: 'it' } }] }, { text: 'Done.' }]),
      tools: { desk: { agent: 'desk' } },
    };
    const run = async (host) => (await host.call('inner', { prompt: host.prompt })).text;
    const lw = await harnessDesk({ run }, { tools: { inner: { agent: 'inner' } } }, { agents: { inner, outer } });
    const job = await lw.ended((await lw.client.startJob({ agent: 'outer', prompt: 'Go.' })).id);
    assert.deepEqual(
      (await lw.log(job.id, 'tool_result')).map(({ text }) => text),
      ['Got it'],
    );
  });

  it('leaves room for calls when more harnesses start than a worker has slots', async () => {
    const tools = { read: spyTool({ effect: 'read' }).tool };
    const lw = await harnessDesk({ run: (host) => host.call('read') }, { tools }, { concurrency: { worker: 4 } });
    const ids = await Promise.all(Array.from({ length: 6 }, () => lw.start()));
    for (const id of ids) assert.equal((await lw.ended(id)).status, 'completed');
  });

  describe('of its own tools', () => {
    const ownTools = { harness_shell: { description: 'Runs a command.' } };

    it('runs one only after the approval, and only the identical request', async () => {
      const ran = [];
      const shell = (host, command) =>
        host.call('harness_shell', { command }, { run: () => (ran.push(command), 'out') });
      const run = async (host) => {
        if (!host.isResumed) return shell(host, 'make deploy');
        return [await shell(host, 'ls'), await shell(host, 'make deploy'), await shell(host, 'make deploy')];
      };
      const groups = {
        g: [
          { tool: 'harness_shell', when: { command: { command: 'ls' } }, action: 'allow' as const },
          { tool: '*', action: 'ask' as const },
        ],
      };
      const lw = await harnessDesk({ run, ownTools, hold: '1ms' }, { group: 'g' }, { groups });
      const id = await lw.start();
      await lw.stopped(id);
      const [first] = await lw.parked(id);
      assert.deepEqual([first.tool, first.args, ran], ['harness_shell', { command: 'make deploy' }, []]);
      await lw.answer(first, 'approve');

      await lw.stopped(id, 2);
      assert.deepEqual(
        lw.hosts[1].earlierCalls.map(({ result }) => result),
        [null],
      );
      assert.deepEqual([ran, lw.hosts[1].tools], [['ls', 'make deploy'], []]);
      await lw.answer((await lw.parked(id))[0], 'deny');
      const { output } = await lw.ended(id);
      assert.deepEqual(
        (output as { status }[]).map(({ status }) => status),
        ['ok', 'ok', 'denied'],
      );
      assert.deepEqual(ran, ['ls', 'make deploy']);
    });

    it('says that an approved call never ran, if the harness does not make it again', async () => {
      const run = (host) => host.isResumed || host.call('harness_shell', { command: 'x' }, { run: assert.fail });
      const lw = await harnessDesk({ run, ownTools, hold: '1ms' });
      const id = await lw.start();
      await lw.stopped(id);
      await lw.answer((await lw.parked(id))[0], 'approve');
      assert.equal((await lw.ended(id)).status, 'completed');
      const [result] = await lw.log(id, 'tool_result');
      assert.deepEqual(
        [result.status, result.text],
        ['skipped', 'Not run: the harness answered without making this call again.'],
      );
    });

    /** Parks on a call, which is approved once the harness has been stopped. `resumed` is each later run. */
    async function approvedWhileStopped(resumed, agent = {}) {
      const run = (host) =>
        lw.hosts.length > 1 ? resumed(host) : host.call('harness_shell', { command: 'x' }, { run: assert.fail });
      const lw = await harnessDesk({ run, ownTools, hold: '1ms' }, agent);
      const id = await lw.start();
      await lw.stopped(id);
      await lw.answer((await lw.parked(id))[0], 'approve');
      await until(() => lw.hosts[1]);
      return { ...lw, id };
    }

    it('counts working time while an approved call is not made again', async () => {
      const lw = await approvedWhileStopped(untilStopped, { budget: { maxWorkTime: '1s' } });
      assert.equal((await lw.parked(lw.id))[0].kind, 'budget');
    });

    it('takes an interrupt while an approved call is not made again', async () => {
      const lw = await approvedWhileStopped((host) => (host.isResumed ? untilStopped(host) : host.prompt));
      await lw.client.intervene(lw.id, { kind: 'inject_message', text: 'Stop.', priority: 'interrupt' });
      assert.equal((await lw.ended(lw.id)).output, 'Stop.');
      assert.equal(lw.hosts[2].earlierCalls[0].result.status, 'skipped');
    });

    it('asks a person if the reply to the commit of its intent was lost', async () => {
      const committed = gate();
      const lw = await approvedWhileStopped(async (host) => {
        await committed.opened;
        return host.call('harness_shell', { command: 'x' }, { run: assert.fail });
      });
      await lw.db`update longwatch.calls set runs = 1 where job_id = ${lw.id}`;
      committed.open();
      assert.equal((await lw.parked(lw.id))[0].kind, 'unknown_outcome');
    });

    it('runs one once when two calls with one key overlap', async () => {
      let runs = 0;
      const shell = (host) => host.call('harness_shell', {}, { key: 'k', run: () => sleep(50, ++runs) });
      const run = async (host) => (await Promise.all([shell(host), shell(host)])).map(({ text }) => text);
      const lw = await harnessDesk({ run, ownTools: { harness_shell: { description: '', approval: false } } });
      assert.deepEqual([(await lw.ended(await lw.start())).output, runs], [['1', '1'], 1]);
    });

    it('checks the rules again just before it runs', async () => {
      const resumed = gate();
      const run = async (host) => {
        if (host.isResumed) await resumed.opened;
        return host.call('harness_shell', { command: 'x' }, { run: assert.fail });
      };
      const groups = { closed: [{ tool: 'harness_shell', action: 'deny' as const }] };
      const lw = await harnessDesk({ run, ownTools, hold: '1ms' }, {}, { groups });
      const id = await lw.start();
      await lw.stopped(id);
      await lw.answer((await lw.parked(id))[0], 'approve');
      await until(() => lw.hosts[1]);
      await lw.client.updateAgent('desk', { group: 'closed' });
      resumed.open();
      assert.equal(((await lw.ended(id)).output as { status }).status, 'denied');
    });

    it('asks a person about one that was cut off, and does not run it again by itself', async () => {
      let runs = 0;
      const run = (host) =>
        host.call('harness_shell', { command: 'x' }, { run: () => (runs++, new Promise(() => {})) });
      const lw = await harnessDesk({ run, ownTools: { harness_shell: { description: '', approval: false } } });
      const id = await lw.start();
      await until(() => runs);
      await lw.worker.stop({ graceMs: 0 });
      await lw.deploy();
      const [approval] = await lw.parked(id);
      assert.equal(approval.kind, 'unknown_outcome');
      await lw.answer(approval, 'deny');
      assert.deepEqual([((await lw.ended(id)).output as { status }).status, runs], ['unknown', 1]);
    });

    it('lets a running one finish before a cancel stops the harness', async () => {
      const [started, cancelled] = [gate(), gate()];
      const run = async (host) => {
        host.on('cancel', cancelled.open);
        await host.call('harness_shell', {}, { run: async () => (started.open(), await cancelled.opened, 'finished') });
      };
      const lw = await harnessDesk({
        run,
        ownTools: { harness_shell: { description: '', approval: false, untrusted: true } },
      });
      const id = await lw.start();
      await started.opened;
      await lw.client.intervene(id, { kind: 'cancel' });
      const job = await lw.ended(id);
      assert.deepEqual([job.status, job.untrusted], ['cancelled', ['harness_shell']]);
      assert.deepEqual(
        (await lw.log(id, 'tool_result')).map(({ text }) => text),
        ['finished'],
      );
    });
  });
});

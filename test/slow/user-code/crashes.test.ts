import assert from 'node:assert/strict';
import { uniqueName } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { supervised } from './helpers.js';

describe('functions that crash their worker (real processes, scripted model)', function () {
  this.timeout(240_000);

  it('names a preview that kills its worker with no warning, withholds it, and blames nothing that ran beside it', async () => {
    const BESIDE = 'slowRead,slowPreview,slowPrompt,slowConclude,slowModel,slowHasWork';
    const lw = await supervised({ POISON: 'preview', DEATH: 'kill', BESIDE });
    const start = async (agent, prompt?) => (await lw.client.startJob({ agent, prompt })).id;
    const [previewing, culprit] = [await lw.start('slowPay'), await lw.start('pay')];
    const finishing = [
      await lw.start('slowLook'),
      await start('prompter'),
      await start('concluder'),
      await start('thinker'),
    ];
    await lw.client.triggerAgent('bystander');

    const [approval] = await until(async () => {
      // A sweep that had moved on leaves its users leased for 90 seconds.
      if (lw.count('slowHasWork') <= lw.exits.length)
        await lw.db`update longwatch.pass_states set checking_until = now() where checking_until > now()`;
      const { items } = await lw.client.listApprovals({ job: culprit });
      return items.length > 0 && items;
    }, 200_000);

    assert.deepEqual(approval.preview, { status: 'withheld', why: "the tool's preview crashed a worker" });
    assert.match(await lw.progress(culprit), /^code_crashed: agents\.desk\.tools\.pay\.preview crashed/);
    await until(() => /code_crashed: agents\.desk\.tools\.pay\.preview/.test(lw.worker().output.stderr));
    assert.equal((await lw.parked(previewing))[0].preview.text, 'Would pay.');
    for (const id of finishing) assert.equal((await lw.ended(id)).status, 'completed');
    assert.equal((await lw.ended(finishing[0])).output, 'seen');
    for (const id of [previewing, ...finishing]) assert.doesNotMatch(await lw.progress(id), /code_crashed/);
    await until(async () => {
      await lw.db`update longwatch.pass_states set checking_until = now() where checked_at < now() - interval '5 s' and checking_until > now()`;
      return (await lw.client.listJobs({ agent: 'bystander' })).items.length > 0;
    });
    const crashes = (await lw.notices()).map(({ title }) => title).filter((title) => /crashed/.test(title));
    assert.deepEqual([crashes, lw.exits.length], [['tools.pay.preview of desk crashed a worker'], 4]);
  });

  it('kills a worker that a tool has blocked for good, so that it is started again', async () => {
    const lw = await supervised({ POISON: 'write', DEATH: 'loop' });
    const id = await lw.start('send');

    assert.match((await lw.worker().closed).stderr, /^worker_blocked: the event loop has been blocked for 30 s/m);
    assert.equal((await lw.parked(id))[0].kind, 'unknown_outcome');
  });

  it('blocks a hasWork that exits for all of 1,000 users, tells the admins, and tries it again after a deploy', async () => {
    const lw = await supervised({ POISON: 'hasWork' });
    await lw.db`insert into longwatch.users (id, role, time_zone) select 'user' || n, 'member', 'UTC' from generate_series(1, 999) n`;
    // Temporal would retry a lost sweep, but only after ten seconds. A new one is quicker.
    const sweep = async () => {
      for (;;) {
        const worker = lw.worker();
        const options = { workflowId: uniqueName(), taskQueue: lw.name, args: [{ agent: 'watcher' }] };
        const handle = await lw.temporal.workflow.start('sweep', options);
        const counts = await Promise.race([handle.result(), worker.closed.then(() => undefined)]);
        if (counts) return counts;
        await handle.terminate();
      }
    };

    const counts = await sweep();
    assert.deepEqual([counts.failed + counts.slow, counts.idle], [1000, 0]);
    const killed = lw.exits.length;
    assert.ok(killed <= 12, `it killed ${killed} workers`);
    assert.ok((await lw.notices()).some(({ body }) => /agents\.watcher\.hasWork .* for anyone/.test(body)));
    assert.match(lw.exits[0].stderr, /agents\.watcher\.hasWork called process\.exit\(0\)/);
    assert.equal(lw.exits[0].code, 1);

    // The fix is outside the config, as if in a module that it imports.
    lw.env.POISON = '';
    assert.equal((await lw.worker().kill('SIGTERM')).code, 0);
    assert.equal((await sweep()).failed, 0);
    await until(
      async () =>
        (await lw.db`select from longwatch.pass_states where agent = 'watcher' and checking_by is not null`).length ===
        0,
    );
    assert.equal(lw.exits.length, killed + 1);
  });
});

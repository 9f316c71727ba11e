import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { call, desk, installation, recordingModel, spyTool } from '../../support/longwatch.js';
import { tcpProxy } from '../../support/proxy.js';
import { gate, until } from '../../support/until.js';

const forever = () => new Promise(() => {});

describe('effects (scripted model)', () => {
  it('dispatches a tool once although it runs for several heartbeat timeouts', async () => {
    const slow = spyTool({ effect: 'idempotent', approval: false, run: () => sleep(6100, 'finally') });
    const lw = await desk([call('slow'), 'Done.'], { tools: { slow: slow.tool } }, { heartbeatTimeout: '2s' });

    await lw.ended(await lw.start());

    assert.deepEqual([slow.runs.length, lw.results()[0].text], [1, 'finally']);
  });

  it('goes on when tools ignore their timeout, and never says that a write failed', async () => {
    const stuck = (effect) => spyTool({ effect, approval: false, timeout: '50ms', run: forever });
    const [read, idempotent, write] = ['read', 'idempotent', 'write'].map(stuck);
    const tools = { read: read.tool, idempotent: idempotent.tool, write: write.tool };
    const lw = await desk([{ calls: Object.keys(tools).map((tool) => ({ tool })) }, 'Done.'], { tools });

    const id = await lw.start();
    const [approval] = await lw.parked(id);
    assert.deepEqual([approval.kind, approval.tool], ['unknown_outcome', 'write']);
    await lw.answer(approval, 'deny');
    await lw.ended(id);

    assert.deepEqual(
      [read, idempotent, write].map(({ runs }) => runs.length),
      [3, 3, 1],
    );
    assert.ok(write.runs[0].ctx.signal.aborted);
    const [ofRead, ofIdempotent, ofWrite] = lw.results();
    assert.match(ofRead.text, /did not finish/);
    assert.match(ofIdempotent.text, /may have run/);
    assert.match(ofWrite.text, /may have run/);
    assert.ok(!ofWrite.isError && !/fail|error/i.test(ofWrite.text));
  });

  it('takes a write that throws because its time is up for unknown, not for failed', async () => {
    const pay = spyTool({
      approval: false,
      timeout: '50ms',
      run: (_, { signal }) => sleep(60_000, 'paid', { signal }),
    });
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });

    assert.equal((await lw.parked(await lw.start()))[0].kind, 'unknown_outcome');
  });

  it('does not run a write again, even when approved, once its late result has come', async () => {
    const late = gate();
    const pay = spyTool({ approval: false, timeout: '50ms', run: () => late.opened.then(() => 'paid late') });
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });

    const id = await lw.start();
    const [approval] = await lw.parked(id);
    late.open();
    await until(async () => (await lw.log(id, 'progress')).some(({ code }) => code === 'late_result'));
    await lw.answer(approval, 'approve');
    await lw.ended(id);

    assert.deepEqual([pay.runs.length, lw.results()[0].text], [1, 'paid late']);
  });

  it('asks a person when reconcile throws or finds nothing, however it says so', async () => {
    const answers = {
      null: () => null,
      false: () => false,
      empty: () => [],
      throws: () => Promise.reject(new Error('down')),
    };
    const tools = Object.fromEntries(
      Object.entries(answers).map(([name, reconcile]) => [
        name,
        spyTool({ approval: false, timeout: '50ms', run: forever, reconcile }).tool,
      ]),
    );
    const lw = await desk([{ calls: Object.keys(tools).map((tool) => ({ tool })) }], { tools });

    const approvals = await lw.parked(await lw.start(), 4);

    assert.deepEqual(
      approvals.map(({ kind }) => kind),
      Array(4).fill('unknown_outcome'),
    );
  });

  it('tells the model what a tool threw or returned, whatever it was, and runs it once', async () => {
    const loop = {};
    loop.self = loop;
    const outcomes = [
      () => Promise.reject('text'),
      () => Promise.reject(Object.create(null)),
      () => {},
      () => 10n,
      () => loop,
    ];
    const act = spyTool({ approval: false, run: ({ n }) => outcomes[n]() });
    const lw = await desk([{ calls: outcomes.map((_, n) => ({ tool: 'act', args: { n } })) }, 'Done.'], {
      tools: { act: act.tool },
    });

    await lw.ended(await lw.start());

    assert.equal(act.runs.length, outcomes.length);
    assert.deepEqual(
      lw.results().map(({ text, isError }) => [text.slice(0, 18), isError]),
      [
        ['Error: text', true],
        ['Error: {}', true],
        ['null', false],
        ['"10"', false],
        ['The call succeeded', false],
      ],
    );
  });

  it("keeps a write's result through a Postgres outage that begins while it runs", async () => {
    const lw = await installation();
    const url = new URL(lw.env.DATABASE_URL);
    const postgres = await tcpProxy(url.host);
    url.host = postgres.address;
    const pay = spyTool({ approval: false, run: () => (postgres.cut(), 'paid') });
    const { model, results } = recordingModel([call('pay'), 'Done.']);
    await lw.work(
      { agents: { desk: { model, instructions: '', tools: { pay: pay.tool } } } },
      { DATABASE_URL: url.href },
    );

    const id = await lw.start();
    await until(() => postgres.refused() > 5);
    postgres.restore();

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual([pay.runs.length, results()[0].text], [1, 'paid']);
  });

  it('lets a running write finish when the worker is asked to stop', async () => {
    const finish = gate();
    const pay = spyTool({ approval: false, run: () => finish.opened.then(() => 'paid') });
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: pay.tool } });

    const id = await lw.start();
    await until(() => pay.runs.length);
    const stopped = lw.worker.stop();
    finish.open();
    await stopped;
    await lw.deploy();

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual([pay.runs.length, lw.results()[0].text], [1, 'paid']);
  });
});

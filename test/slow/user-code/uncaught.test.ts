import assert from 'node:assert/strict';
import { shell } from '../../cli/helpers.js';
import { installation } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { CONFIG, newLedger, supervised } from './helpers.js';

describe('an uncaught exception (real processes, scripted model)', function () {
  this.timeout(180_000);

  it('makes `worker` name the tool, finish a running write, take no new work and exit with 1', async () => {
    const lw = await supervised({}, { restarts: false });
    const first = lw.worker();
    assert.equal((await lw.ended(await lw.start('leak'))).output, 'connected');
    const paying = await lw.start('heldPay');
    await until(() => lw.count('heldPay') === 1);

    lw.book('disconnect');
    await until(() => first.output.stderr.includes('an exception from agents.desk.tools.leak.run was not caught'));
    const later = await lw.start('look');
    lw.book('release');

    const { code, stderr } = await first.closed;
    assert.deepEqual([code, await lw.log(later, 'tool_call')], [1, []]);
    assert.match(stderr, /connection reset[^]*\nuncaught_exception: .*agents\.desk\.tools\.leak\.run/);
    lw.spawn();
    assert.deepEqual([(await lw.ended(paying)).output, lw.count('heldPay')], ['paid', 1]);
    assert.equal((await lw.ended(later)).output, 'seen');
  });

  it('blocks a tool that returns and then throws, once it has stopped three workers, and then for longer', async () => {
    const lw = await supervised();
    lw.book('disconnect');
    for (const exits of [1, 2, 3]) {
      await lw.ended(await lw.start('leak'));
      await until(() => lw.exits.length === exits);
      await lw.db`update longwatch.suspects set updated_at = updated_at - interval '1 minute' where task_queue = ${lw.name}`;
    }

    assert.match((await lw.ended(await lw.start('leak'))).output, /tools\.leak\.run crashed .* not called for anyone/);
    const [first, blocked, ...rest] = (await lw.notices()).map(({ body }) => body).sort((a, b) => b.localeCompare(a));
    assert.match(first, /^an uncaught exception from agents\.desk\.tools\.leak\.run/);
    assert.deepEqual([/for anyone/.test(blocked), rest, lw.exits.length], [true, [], 3]);

    const skipBlock = () => lw.db`
      update longwatch.suspects set updated_at = updated_at - (blocked_until - now()) - interval '1 minute',
        blocked_until = now() - interval '1 minute' where task_queue = ${lw.name} and blocked_until > now()`;
    for (const exits of [4, 5]) {
      await skipBlock();
      await lw.ended(await lw.start('leak'));
      await until(() => lw.exits.length === exits);
    }
    const [{ hours }] = await lw.db`
      select round(extract(epoch from max(blocked_until) - now()) / 3600)::int as hours
      from longwatch.suspects where task_queue = ${lw.name}`;
    assert.equal(hours, 4);
  });

  it('makes `dev` start its worker again, as process.exit does, while its API and metrics stay up', async () => {
    const [lw, ledger] = [await installation(), newLedger()];
    const here = shell({ ...lw.env, INSTALLATION: lw.name, LEDGER: ledger.file, POISON: 'write' });
    const dev = here.spawn('dev', '--json', '--port', '0', '--config', CONFIG);
    const { url, token } = await dev.ready();
    const get = (path) => fetch(url + path, { headers: { authorization: `Bearer ${token}` } });
    const restarts = (count) =>
      until(async () => {
        assert.deepEqual([(await get('/api/jobs')).status, (await get('/metrics')).status], [200, 200]);
        return dev.output.stderr.split('the worker is running again').length > count;
      });

    await lw.ended(await lw.start('leak'));
    ledger.book('disconnect');
    await restarts(1);
    const sending = await lw.start('send');
    await restarts(2);

    assert.match(dev.output.stderr, /uncaught_exception[^]*agents\.desk\.tools\.send\.run called process\.exit/);
    assert.equal((await lw.parked(sending))[0].kind, 'unknown_outcome');
    assert.equal((await lw.ended(await lw.start('look'))).output, 'seen');
    assert.match(await (await get('/metrics')).text(), /longwatch_tool_calls_total\{tool="look",outcome="ok"\} 1/);
    assert.equal((await dev.kill('SIGINT')).code, 0);
  });
});

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { caller, session } from '../kernel/http/helpers.js';
import { until } from '../support/until.js';
import { assertFails, familyOf, refundsIn, shell, survivorsOf } from './helpers.js';

describe('longwatch init and dev (scripted model)', () => {
  it('parks a scheduled refund, survives kill -9 of every process, and pays what was approved once', async function () {
    this.timeout(180_000);
    const here = shell();
    await here.json('init');
    const first = here.spawn('dev', '--json', '--port', '0');
    const where = await first.ready();
    assert.deepEqual(Object.keys(where), [
      'url',
      'token',
      'temporalAddress',
      'temporalUiUrl',
      'databaseUrl',
      'consoleUrl',
    ]);
    for (const link of [where.consoleUrl, (await here.run('console')).stdout.trim()]) {
      const [address, code] = link.split('#');
      assert.equal(address, `${where.url}/signin`);
      const { body } = await (await session(where.url, { code })).get('/api/server');
      assert.equal(body.temporal.uiUrl, where.temporalUiUrl);
    }
    const beside = here.spawn('serve', '--json', '--port', '0');
    const told = await caller({ url: (await beside.ready()).url, token: where.token }).get('/api/server');
    assert.equal(told.body.temporal.uiUrl, where.temporalUiUrl);
    await beside.kill('SIGINT');
    assert.match(first.output.stderr, /scripted/);
    const parked = await until(async () => (await here.json('approvals')).items[0], 90_000);
    assert.deepEqual([parked.tool, parked.args.amount, refundsIn(here.cwd)], ['refund', 49, []]);

    const killed = familyOf(first.child.pid);
    assert.ok(killed.length >= 3, 'both servers are among them');
    // Frozen first, so that none gets to tidy up after another.
    for (const signal of ['SIGSTOP', 'SIGKILL']) for (const pid of killed) signalIfAlive(pid, signal);
    await until(() => survivorsOf(killed).length === 0);
    await assertFails(here.run('approvals'), 'not_running', /longwatch dev/);

    const second = here.spawn('dev', '--json', '--port', '0');
    assert.equal((await second.ready()).token, where.token);
    const below = shell({}, join(here.cwd, 'support'));
    assert.deepEqual((await below.json('approvals')).items, [parked]);
    // A second job asks for the same refund, which the ledger must not overpay.
    const rival = await here.json('run', 'support', '--detach');
    const repeat = await until(async () => (await here.json('approvals', '--job', rival.id)).items[0]);

    await here.intervene('approve', parked.id, '--set', 'amount=20', '--hash', parked.argsHash);
    assert.match((await here.run('watch', parked.jobId)).stdout, /refunded \$20[^]*completed/);
    await here.json('approve', repeat.id);
    assert.match((await here.run('watch', rival.id)).stdout, /only \$29 of ch_102 is left/);
    assert.deepEqual(refundsIn(here.cwd), [['ch_102', 20]]);

    const family = familyOf(second.child.pid);
    const { code, stdout } = await second.kill('SIGINT');
    assert.deepEqual([code, stdout.trimEnd().split('\n').length, survivorsOf(family)], [0, 1, []]);
  });

  it('overwrites nothing, and adds to an existing .gitignore', async () => {
    const here = shell();
    writeFileSync(join(here.cwd, '.gitignore'), '/node_modules');
    await here.json('init');
    writeFileSync(join(here.cwd, 'longwatch.config.ts'), 'mine');

    await assertFails(here.run('init'), 'already_exists', /nothing was written/);

    assert.equal(readFileSync(join(here.cwd, 'longwatch.config.ts'), 'utf8'), 'mine');
    assert.match(readFileSync(join(here.cwd, '.gitignore'), 'utf8'), /^\/node_modules\n\.longwatch\/\n\.env\n/);
  });
});

function signalIfAlive(pid, signal) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

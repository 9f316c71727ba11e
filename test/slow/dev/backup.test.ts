import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { refundsIn, shell } from '../../cli/helpers.js';
import { tempFolder } from '../../support/cleanup.js';
import { until } from '../../support/until.js';

const run = promisify(execFile);

describe('backup and restore (scripted model)', function () {
  this.timeout(180_000);

  it("of dev's data folder: a refund that was paid after the copy is not paid again", async () => {
    const here = shell();
    const [data, copy] = [join(here.cwd, '.longwatch'), join(tempFolder(), 'copy')];
    async function during<T>(flags: string[], work: () => Promise<T>) {
      const dev = here.spawn('dev', '--json', '--port', '0', ...flags);
      await dev.ready();
      const result = await work();
      await dev.kill('SIGINT');
      return result;
    }
    await here.json('init');
    const parked = await during([], () => until(async () => (await here.json('approvals')).items[0], 90_000));
    await run('cp', ['-Rp', data, copy]);
    await during([], () => here.json('approve', parked.id).then(() => until(() => refundsIn(here.cwd).length > 0)));
    const paid = refundsIn(here.cwd);

    await rm(data, { recursive: true });
    await run('cp', ['-Rp', copy, data]);
    assert.equal((await during(['--no-worker'], () => here.json('restored', '--yes'))).calls, 1);
    await during([], async () => {
      // The refund is found by `reconcile`. The reply to the customer is a later write, so it now asks.
      const isReply = ({ tool }) => tool === 'closeTicket';
      await until(async () => {
        for (const { id } of (await here.json('approvals')).items.filter(isReply)) await here.json('approve', id);
        return (await here.json('show', parked.jobId)).status === 'completed';
      }, 90_000);
    });

    assert.deepEqual([paid.length, refundsIn(here.cwd)], [1, paid]);
  });
});

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { isOutage } from '../../../activities/kernel/base/retries.js';
import { callTemporal, checkTemporal } from '../../../client/kernel/base/backend.js';
import { isTransient, openDatabase } from '../../../store/kernel/base/database.js';
import { afterTest, tempFolder } from '../../support/cleanup.js';
import { failWrites } from '../../support/faults.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { deadAddress } from '../../support/ports.js';
import { sharedServers } from '../../support/servers.js';

const errorOf = (work: PromiseLike<unknown>) => Promise.resolve(work).then(assert.fail, (error) => error);

describe('telling an outage from a fault', () => {
  it('takes no file error for a server that is away', async () => {
    const folder = tempFolder();
    for (const path of [join(folder, 'missing'), folder, join(folder, 'x'.repeat(300))])
      assert.equal(isTransient(await errorOf(readFile(path))), false, path);
    assert.equal(isTransient(Object.assign(new Error('denied'), { code: 'EACCES', syscall: 'open' })), false);
  });

  it('waits for a Temporal that is away, and not for one that finds the request invalid', async () => {
    const { backend } = await sharedServers();
    const connection = Connection.lazy({ address: await deadAddress(), interceptors: [] });
    afterTest(() => connection.close());
    const away = await errorOf(checkTemporal({ ...backend, temporal: new Client({ connection }) }));
    const invalid = await errorOf(callTemporal(backend, ({ workflow }) => workflow.count('not a query')));
    assert.deepEqual([isOutage(away), isOutage(invalid)], [true, false]);
  });

  it('takes a closed port, and a socket file that is missing, for a server that is away', async () => {
    const urls = [`postgres://me@${await deadAddress()}/db`, `postgres://me@${encodeURIComponent(tempFolder())}/db`];
    const errors = [];
    for (const url of urls) {
      const db = openDatabase(url);
      afterTest(() => db.end({ timeout: 0 }));
      errors.push(await errorOf(db`select 1`));
    }
    assert.deepEqual(
      errors.map((error) => [error.code, isTransient(error)]),
      [
        ['ECONNREFUSED', true],
        ['ENOENT', true],
      ],
    );
  });
});

describe('an error in a step (scripted model)', () => {
  const WRITES = {
    "a model's reply": { on: 'insert on longwatch.entries', when: 'not new.accepted' },
    "a write's intent": { on: 'update on longwatch.calls', when: 'new.runs > old.runs' },
    "a write's result": { on: 'update on longwatch.calls', when: 'new.output is not null' },
    "the job's end": { on: 'update on longwatch.jobs', when: 'new.ended_at is not null' },
  };

  async function paying(fault) {
    const pay = spyTool({ approval: false });
    const lw = await desk([call('pay'), 'Paid.'], { tools: { pay: pay.tool } });
    await failWrites(lw.db, fault);
    const job = await lw.client.waitForJob(await lw.start(), { signal: AbortSignal.timeout(20_000) });
    return [job.error?.code ?? job.output, pay.runs.length, lw.requests.length];
  }

  for (const [what, write] of Object.entries(WRITES)) {
    it(`costs nothing if it is unknown and passes, while ${what} is stored`, async () => {
      assert.deepEqual(await paying({ ...write, sqlstate: 'XX000', times: 2 }), ['Paid.', 1, 2]);
    });
  }

  // Postgres gives these for a table that a publication cannot replicate, and for a missing file.
  for (const sqlstate of ['55000', '58P01']) {
    it(`fails the job if it lasts (${sqlstate}), and the model is paid once`, async () => {
      assert.deepEqual(await paying({ ...WRITES["a model's reply"], sqlstate }), ['internal_error', 0, 1]);
    });
  }

  it('waits out an outage that outlasts the tries for an unknown error', async () => {
    assert.deepEqual(await paying({ ...WRITES["a write's result"], sqlstate: '57P03', times: 5 }), ['Paid.', 1, 2]);
  });
});

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findRoute } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { createCluster } from '../../workers/local/postgres/cluster.js';
import { prepareDataDir } from '../../workers/local/data-dir.js';
import { pgliteEngine } from '../../workers/local/pglite/engine.js';
import { Ports } from '../../workers/local/ports.js';
import { Supervisor } from '../../workers/local/supervisor.js';
import { NO_TEMPORAL, useSandbox } from './helpers.js';
import { call, desk, spyTool } from '../support/longwatch.js';
import { pool, serversAt } from '../support/deployment.js';

describe('PGlite, which an expired timeout would kill (scripted model)', () => {
  const sandbox = useSandbox();

  it('outlives a silent transaction, is not taken for a pooler, and runs a job', async function () {
    this.timeout(120_000);
    const dataDir = join(sandbox.folder(), 'data');
    prepareDataDir(dataDir);
    const context = { dataDir, env: {}, progress() {}, supervisor: new Supervisor(), ports: new Ports(dataDir, false) };
    await createCluster(dataDir, 'pglite', pgliteEngine(context, undefined).initialize);
    const { databaseUrl } = await sandbox.start(dataDir, NO_TEMPORAL);
    const db = pool(databaseUrl, { silenceMs: 100 });
    const dawdle = (db) => transact(db, (sql) => sql`select 1`.then(() => sleep(400)).then(() => sql`select 1`));

    await dawdle(db);
    assert.equal(await findRoute(db), 'pglite');
    await dawdle(pool(databaseUrl, { silenceMs: 100, route: 'pglite' }));

    const on = serversAt({ DATABASE_URL: databaseUrl });
    const lw = await desk([call('pay'), 'Paid.'], { tools: { pay: spyTool().tool } }, {}, on);
    const id = await lw.start();
    await lw.answer((await lw.parked(id))[0], 'approve');
    assert.deepEqual([(await lw.ended(id)).output, lw.backend.changes.isListening], ['Paid.', true]);
  });
});

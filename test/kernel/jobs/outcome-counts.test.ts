import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { desk, uniqueName } from '../../support/longwatch.js';

const MIGRATIONS = new URL('../../../store/migrations/', import.meta.url);

/** A user whose job has failed twice, and will complete once `recover` is called. */
async function failedTwice() {
  let isDown = true;
  const lw = await desk(() => {
    if (isDown) throw Object.assign(new Error('refused'), { statusCode: 400 });
    return { text: 'Done.', usage: { input: 900, output: 100 } };
  });
  const user = (await lw.client.createUser({ id: uniqueName() })).id;
  const client = lw.client.as(user);
  const { id } = await client.startJob({ agent: 'desk', prompt: 'Go.' });
  const retry = async () => client.waitForJob((await client.retryJob(id)).id);
  await client.waitForJob(id);
  await retry();
  async function totals() {
    const { items } = await client.listUsage();
    const sum = (name) => [name, items.reduce((total, row) => total + row[name], 0)];
    return Object.fromEntries(['started', 'completed', 'failed', 'tokens'].map(sum));
  }
  return { lw, id, user, totals, recover: () => ((isDown = false), retry()) };
}

describe("usage's counts of outcomes (scripted model)", () => {
  it('count a retried job once, by its latest outcome, though it failed on another day', async () => {
    const { lw, id, user, totals, recover } = await failedTwice();
    assert.deepEqual(await totals(), { started: 1, completed: 0, failed: 1, tokens: 0 });
    await lw.db`update longwatch.usage set day = day - 3 where user_id = ${user}`;
    await lw.db`update longwatch.jobs set ended_at = ended_at - interval '72 hours' where id = ${id}`;

    const { usage } = await recover();

    assert.deepEqual([await totals(), usage.tokens], [{ started: 1, completed: 1, failed: 0, tokens: 1000 }, 1000]);
  });

  it('are corrected on upgrade for the last 30 days, where an older build counted every ending', async () => {
    const [stillFailed, recovered, old] = [await failedTwice(), await failedTwice(), await failedTwice()];
    await recovered.recover();
    const { db } = recovered.lw;
    await db`update longwatch.usage set failed = 2 where user_id in (${stillFailed.user}, ${recovered.user}, ${old.user})`;
    await db`update longwatch.usage set day = day - 40 where user_id = ${old.user}`;
    await db`update longwatch.log set at = at - interval '960 hours' where job_id = ${old.id}`;

    const file = readdirSync(MIGRATIONS).find((name) => name.includes('_job_lists.'));
    const migration = readFileSync(new URL(file, MIGRATIONS), 'utf8');
    await db.unsafe(migration.slice(migration.indexOf('with suspects')));

    assert.deepEqual(await stillFailed.totals(), { started: 1, completed: 0, failed: 1, tokens: 0 });
    assert.equal((await old.totals()).failed, 2);
    assert.deepEqual(await recovered.totals(), { started: 1, completed: 1, failed: 0, tokens: 1000 });
  });
});

import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { findRoute } from '../../../store/kernel/base/database.js';
import { migrate } from '../../../store/kernel/base/migrate.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import { scriptedModel } from '../../../testing/index.js';
import { checkPostgres } from '../../../workers/operations/postgres.js';
import { collect, served } from '../../kernel/http/helpers.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { deadAddress } from '../../support/ports.js';
import { gate, until } from '../../support/until.js';
import { connectedPool, changed, need, ownPostgres, pgbouncer, pool, serversAt } from '../../support/deployment.js';

describe('PgBouncer in transaction mode (scripted model)', () => {
  let program, direct, pooled;
  before(function () {
    program = need(this, 'pgbouncer');
  });
  const postgres = ownPostgres();
  beforeEach(async () => {
    direct = await postgres.emptyDatabase();
    pooled = await pgbouncer(program, direct);
  });

  it('is detected, so that a burst of queries and transactions all get their own answers', async () => {
    const [db, straight] = [await connectedPool(pooled), await connectedPool(direct)];
    assert.deepEqual([await findRoute(db), await findRoute(straight)], ['pooler', 'direct']);
    const words = Array.from({ length: 600 }, (_, n) => `word ${n}`);
    const echo = async (sql, word) => (await sql`select ${word}::text as word`)[0].word;

    const answers = await Promise.all(
      words.map((word, n) => (n % 9 ? echo(db, word) : transact(db, (sql) => echo(sql, word)))),
    );

    assert.deepEqual(answers, words);
    const prepared = async (sql) => (await sql`select from pg_prepared_statements`).length > 0;
    assert.deepEqual([await prepared(db), await prepared(straight)], [false, true]);
  });

  it('lets many processes migrate at once, and is left with no lock or setting', async () => {
    const pools = Array.from({ length: 6 }, () => pool(pooled));

    const applied = await Promise.all(pools.map(migrate));

    assert.deepEqual(applied.flat(), readdirSync(new URL('../../../store/migrations', import.meta.url)).toSorted());
    assert.equal((await pool(direct)`select from pg_locks where locktype = 'advisory'`).length, 0);
    for (const db of pools) assert.equal((await db`show lock_timeout`)[0].lockTimeout, '0');
  });

  it('carries an interrupt, an approval and the live log by polling alone, on one connection', async () => {
    const pay = spyTool();
    const slow = spyTool({
      effect: 'read',
      run: (_, { signal }) => new Promise((_resolve, reject) => signal.addEventListener('abort', reject)),
    });
    const on = serversAt({ DATABASE_URL: pooled, LONGWATCH_POOL_SIZE: '1' });
    const lw = await desk([call('slow'), call('pay'), 'Paid.'], { tools: { slow: slow.tool, pay: pay.tool } }, {}, on);
    const { admin } = await served(lw);
    const id = await lw.start();
    const following = collect(await admin.follow(id));

    // A read starts before its reply is committed. An interrupt in that time would drop the reply.
    await until(async () => slow.runs.length && (await lw.log(id, 'tool_call')).length);
    await lw.client.intervene(id, { kind: 'inject_message', text: 'Just pay.', priority: 'interrupt' });
    await until(() => slow.runs[0].ctx.signal.aborted);
    await lw.answer((await lw.parked(id))[0], 'approve');

    const entries = (await following).map(({ entry }) => entry);
    assert.deepEqual(entries, await lw.log(id));
    assert.deepEqual([entries.at(-1).output, pay.runs.length], ['Paid.', 1]);
    assert.equal(lw.db.stats.connections, 1);
    for (let turn = 0; turn < 4; turn++) assert.equal((await lw.db`select pg_listening_channels()`).length, 0);
  });

  it('streams the words of a reply when there is a direct URL to listen on', async () => {
    const reading = gate();
    const stream = new ReadableStream({
      start: (controller) =>
        reading.opened.then(() => controller.enqueue({ type: 'text-delta', id: 't', delta: 'So' })),
    });
    const on = serversAt({ DATABASE_URL: pooled, LONGWATCH_LISTEN_URL: direct });
    const lw = await desk([], { model: { ...scriptedModel([]), doStream: async () => ({ stream }) } }, {}, on);
    const id = await lw.start();

    const heard = [];
    const onDelta = ({ text }) => (heard.push(text), void lw.client.intervene(id, { kind: 'cancel' }));
    for await (const _ of lw.client.followLog(id, { onDelta })) reading.open();

    assert.deepEqual(heard, ['So']);
  });

  it('has the doctor say whether notifications arrive', async () => {
    const notify = async (LONGWATCH_LISTEN_URL) => {
      const { findings } = await checkPostgres({ env: { DATABASE_URL: pooled, LONGWATCH_LISTEN_URL } });
      return findings.find(({ check }) => check === 'notify').status;
    };
    assert.deepEqual(await Promise.all(['', direct, pooled].map(notify)), ['warning', 'ok', 'failure']);
  });

  it('refuses a URL for listening that hears nothing, and a pool size that is none', async () => {
    const refused = (variables, code, message) =>
      assert.rejects(serversAt({ DATABASE_URL: pooled, ...variables })(), { code, message });
    const [elsewhere, dead] = [await postgres.emptyDatabase(), changed(direct, { host: await deadAddress() })];
    await Promise.all([
      refused({ LONGWATCH_LISTEN_URL: pooled }, 'config_invalid', /past any pooler/),
      refused({ LONGWATCH_LISTEN_URL: elsewhere }, 'config_invalid', /the same database/),
      refused({ LONGWATCH_LISTEN_URL: dead }, 'database_unreachable', /correct LONGWATCH_LISTEN_URL/),
      refused({ LONGWATCH_LISTEN_URL: 'db:5432' }, 'database_unreachable', /LONGWATCH_LISTEN_URL is not valid/),
      ...['0', 'ten', '1.5', '1000'].map((size) =>
        refused({ LONGWATCH_POOL_SIZE: size }, 'config_invalid', /1 to 999/),
      ),
    ]);
  });
});

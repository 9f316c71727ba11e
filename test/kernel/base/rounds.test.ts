import assert from 'node:assert/strict';
import { pino } from 'pino';
import { Rounds } from '../../../activities/kernel/base/rounds.js';
import { announce, Changes } from '../../../store/kernel/base/changes.js';
import { afterTest } from '../../support/cleanup.js';
import { uniqueName } from '../../support/longwatch.js';
import { sharedServers } from '../../support/servers.js';
import { gate, until } from '../../support/until.js';

async function openRounds({ listens = true, limitMs = 60_000 } = {}) {
  const { db, backend } = await sharedServers();
  const warnings = [];
  const log = pino({}, { write: (line) => warnings.push(JSON.parse(line).msg) });
  const rounds = new Rounds(db, listens ? backend.changes : new Changes(db, undefined), log, limitMs);
  const stop = new AbortController();
  const tasks = [];
  const stopAll = () => (stop.abort(), Promise.all(tasks));
  afterTest(stopAll);
  /** Starts a task, and returns the ids of the transactions in which it has looked. */
  function start(more = {}) {
    const seen = [];
    const task = {
      what: 'a task',
      query: (sql) => sql`select txid_current()::text as id`,
      handle: async ([{ id }]) => void seen.push(id),
      ...more,
    };
    tasks.push(rounds.run(task, stop.signal));
    return seen;
  }
  return { db, rounds, warnings, start, stopAll };
}

/** A query that hangs in a transaction. `outcome` lets it go on, and returns how the first such transaction ended. */
function hanging(db) {
  const [held, ids] = [gate(), []];
  afterTest(held.open);
  async function query(sql) {
    const rows = await sql`select txid_current()::text as id`;
    if (sql !== db) await (ids.push(rows[0].id), held.opened);
    return rows;
  }
  function outcome() {
    held.open();
    return until(async () => {
      const [{ status }] = await db`select txid_status(${ids[0]}::bigint) as status`;
      return status !== 'in progress' && status;
    });
  }
  return { query, ids, outcome };
}

const SHARED_FAILURE = "the background tasks' transaction failed, so each task queries by itself";

describe("a worker's rounds", () => {
  it('run all tasks in one transaction, and a hinted task by itself in between', async () => {
    const { db, start } = await openRounds();
    const hint = uniqueName();
    const [plain, hinted] = [start(), start({ hint })];
    await until(() => hinted.length > 0);
    assert.equal(plain[0], hinted[0]);
    await until(async () => (await announce(db, hint), hinted.some((id) => !plain.includes(id))));
  });

  it('look early without NOTIFY when the worker expects work', async () => {
    const { rounds, start } = await openRounds({ listens: false });
    const [plain, hinted] = [start(), start({ hint: 'any' })];
    await until(() => {
      rounds.expectWork();
      return hinted.some((id) => !plain.includes(id));
    });
  });

  it('go on beside a task that is busy, and one whose query fails, which is logged once', async () => {
    const { db, warnings, start } = await openRounds();
    const [hint, busy] = [uniqueName(), gate()];
    let [handled, failed] = [0, 0];
    start({ hint, handle: () => (handled++, busy.opened) });
    start({ hint, what: 'dividing', query: (sql) => (failed++, sql`select 1 / 0`) });
    const healthy = start({ hint });
    await until(async () => (await announce(db, hint), healthy.length >= 3 && failed >= 6)).finally(busy.open);
    assert.equal(handled, 1);
    assert.deepEqual(warnings, [SHARED_FAILURE, 'dividing failed, and is tried again']);
  });

  it('lock the jobs table before any query, as a migration does', async () => {
    const { start } = await openRounds();
    const modes = start({
      query: (sql) => sql`
        select max(mode) as id from pg_locks where pid = pg_backend_pid() and relation = 'longwatch.jobs'::regclass`,
    });
    await until(() => modes.length > 0);
    assert.equal(modes[0], 'AccessShareLock');
  });

  it('go on without a transaction that takes too long, which then does not commit', async () => {
    const { db, warnings, start } = await openRounds({ limitMs: 200 });
    const { query, ids, outcome } = hanging(db);
    const [slow, healthy] = [start({ query }), start()];
    await until(() => ids.length > 0 && slow.length > 0 && healthy.length > 0);
    assert.deepEqual([await outcome(), warnings], ['aborted', [SHARED_FAILURE]]);
  });

  it('stop without waiting for the transaction, which then does not commit', async () => {
    const { db, warnings, start, stopAll } = await openRounds();
    const { query, ids, outcome } = hanging(db);
    const seen = start({ query });
    await until(() => ids.length > 0);
    await stopAll();
    assert.deepEqual([await outcome(), seen, warnings], ['aborted', [], []]);
  });
});

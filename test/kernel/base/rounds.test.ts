import assert from 'node:assert/strict';
import { pino } from 'pino';
import { Rounds } from '../../../activities/kernel/base/rounds.js';
import { announce, Changes } from '../../../store/kernel/base/changes.js';
import { afterTest } from '../../support/cleanup.js';
import { uniqueName } from '../../support/longwatch.js';
import { sharedServers } from '../../support/servers.js';
import { gate, until } from '../../support/until.js';

async function openRounds({ listens = true } = {}) {
  const { db, backend } = await sharedServers();
  const warnings = [];
  const log = pino({}, { write: (line) => warnings.push(JSON.parse(line).msg) });
  const rounds = new Rounds(db, listens ? backend.changes : new Changes(db, undefined), log);
  const stop = new AbortController();
  /** Starts a task, and returns the ids of the transactions in which it has looked. */
  function start(more = {}) {
    const seen = [];
    const task = {
      what: 'a task',
      query: (sql) => sql`select txid_current()::text as id`,
      handle: async ([{ id }]) => void seen.push(id),
      ...more,
    };
    const running = rounds.run(task, stop.signal);
    afterTest(() => (stop.abort(), running));
    return seen;
  }
  return { db, rounds, warnings, start };
}

describe("a worker's rounds", () => {
  it('run all tasks in one transaction, and a hinted task by itself in between', async () => {
    const { db, start } = await openRounds();
    const hint = uniqueName();
    const [plain, hinted] = [start(), start({ hint })];
    await until(() => hinted.length === 1);
    assert.deepEqual(plain, hinted);
    await announce(db, hint);
    await until(() => hinted.some((id) => !plain.includes(id)));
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
    assert.deepEqual(warnings, ['dividing failed, and is tried again']);
  });
});

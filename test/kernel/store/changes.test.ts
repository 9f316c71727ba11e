import assert from 'node:assert/strict';
import { createApp } from '../../../client/app.js';
import { listen } from '../../../client/kernel/http/server.js';
import { waitForJob } from '../../../client/kernel/jobs/log.js';
import { Changes } from '../../../store/kernel/base/changes.js';
import { findJob } from '../../../store/kernel/jobs/jobs.js';
import { afterTest } from '../../support/cleanup.js';
import { logger } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { caller, collect, idleDesk, served, session } from '../http/helpers.js';

describe('watching jobs without NOTIFY', () => {
  let lw, backend, signal;
  /** The statements that were run: the shared polls, and all others. */
  let counts: { polls: number; others: number };
  let failsPolls: boolean;

  beforeEach(async () => {
    lw = await idleDesk();
    [counts, failsPolls] = [{ polls: 0, others: 0 }, false];
    const db = new Proxy(lw.db, {
      apply(sql, _this, args) {
        const query = sql(...args);
        if (!Array.isArray(args[0]?.raw)) return query;
        const then = query.then.bind(query);
        // A fragment is built in the same way as a statement, but is never awaited.
        // oxlint-disable-next-line no-thenable
        query.then = (...handlers) => {
          const isPoll = query.text.includes(' as version');
          counts[isPoll ? 'polls' : 'others']++;
          return isPoll && failsPolls ? Promise.reject(new Error('down')).then(...handlers) : then(...handlers);
        };
        return query;
      },
    });
    backend = { ...lw.backend, db, changes: new Changes(db, undefined) };
    const stop = new AbortController();
    afterTest(() => stop.abort());
    signal = stop.signal;
  });

  const polled = (times: number, from = counts.polls) => until(() => counts.polls >= from + times);

  it('costs one query a round for any number of streams and waits, and still shows each its own change', async () => {
    const { admin, member } = await served(lw);
    const http = await listen('127.0.0.1', 0);
    afterTest(() => http.close());
    http.serve(createApp(backend, logger));
    const byToken = caller({ url: http.url, token: member.token });
    const [bySession, stays] = await Promise.all([1, 2].map(() => session(http.url, { token: admin.token })));
    const own = await Promise.all([1, 2, 3].map(() => lw.start()));
    const members = (await member.post('/api/jobs', { agent: 'desk', prompt: 'Go.' })).body.id;
    const closing = await Promise.all([byToken.follow(members), ...own.map((id) => bySession.follow(id))]);
    const staying = collect(await stays.follow(own[0], '?after=1'));
    const waits = own.map((id) => waitForJob({ backend, user: { id: 'admin' } } as never, id, { signal }));
    void Promise.allSettled(waits);

    // A watcher looks once more after its first poll, and after a slow one. So wait for polls with no other query.
    await until(async () => {
      const { others } = counts;
      await polled(3);
      return counts.others === others;
    });

    await admin.patch(`/api/users/${member.id}`, { disabled: true });
    await bySession.delete('/api/session');
    await Promise.all(closing.map(collect));
    await lw.client.intervene(own[0], { kind: 'nonsense' });
    await lw.db`update longwatch.jobs set status = 'cancelled', ended_at = now() where id = ${own[0]}`;
    assert.equal((await waits[0]).status, 'cancelled');
    assert.equal((await staying).at(-1).entry.type, 'intervention');
  });

  it("sees a change to an ancestor's row, and repeats a look that failed", async () => {
    const [parent, child] = [await lw.start(), await lw.start()];
    await lw.db`update longwatch.jobs set lineage = array[${parent}] where id = ${child}`;
    let [looks, failures] = [0, 0];
    const watching = backend.changes.until(child, signal, async (lookAgain) => {
      const [{ paused }] = (await findJob(lw.db, child)).ancestors;
      looks++;
      if (paused && ++failures === 1) return lookAgain();
      return paused || undefined;
    });
    await until(() => looks >= 2);

    await lw.db`update longwatch.jobs set paused = true where id = ${parent}`;

    assert.deepEqual([await watching, failures], [true, 2]);
  });

  it('sees a parked job change when every watcher is idle', async () => {
    const id = await lw.start();
    await lw.db`update longwatch.jobs set status = 'paused', paused = true where id = ${id}`;
    const waiting = waitForJob({ backend, user: { id: 'admin' } } as never, id, { signal });
    await until(() => counts.others >= 2);

    await lw.db`update longwatch.jobs set status = 'cancelled', ended_at = now() where id = ${id}`;

    assert.equal((await waiting).status, 'cancelled');
  });

  it('lets each watcher find out for itself that Postgres is down', async () => {
    let looks = 0;
    const watching = backend.changes.until(await lw.start(), signal, async () => {
      looks++;
      if (failsPolls) throw new Error('down');
    });
    await until(() => looks >= 2);

    failsPolls = true;

    await assert.rejects(watching, /down/);
  });
});

import assert from 'node:assert/strict';
import { insertApproval } from '../../../store/kernel/calls/approvals.js';
import { closeJob } from '../../../store/kernel/jobs/closing.js';
import { changeCase, lockCases, requireCase } from '../../../store/maintenance/cases/rows.js';
import { readyCasesForNewChecks } from '../../../store/maintenance/cases/claims.js';
import { lockJob } from '../../../store/kernel/jobs/jobs.js';
import { maintained } from '../../maintenance/cases/helpers.js';
import { until } from '../../support/until.js';
import { skipOnPglite } from '../../support/skip.js';
import { LIFECYCLE } from '../../../store/features.js';

const CANCELLED = { status: 'cancelled', error: { code: 'cancelled', message: 'No longer wanted.' } } as const;

describe('transactions side by side', () => {
  let world: Awaited<ReturnType<typeof maintained>>;
  beforeEach(async function () {
    world = await maintained({ worker: false });
    await skipOnPglite(this);
  });

  /** Holds the user's cases until `rival` waits for them, and then lists the tables that it has written to by then. */
  async function writtenBeforeCases(rival: (sql) => Promise<unknown>) {
    const { db } = world.lw;
    const { tables, running } = await db.begin(async (sql) => {
      await lockCases(sql, world.user);
      const started = db.begin(rival);
      const waiting = await until(
        async () => (await db`select pid from pg_locks where locktype = 'advisory' and not granted`)[0],
      );
      const locks = await db`
        select relname from pg_locks join pg_class on oid = relation
        where pid = ${waiting.pid} and relkind = 'r' and mode = 'RowExclusiveLock'`;
      return { tables: locks.map(({ relname }) => relname), running: started };
    });
    await running;
    return tables.filter((table) => ['usage', 'agents', 'pass_states'].includes(table));
  }

  const close =
    (id: string, ending = CANCELLED) =>
    async (sql) =>
      closeJob(sql, await lockJob(sql, id), ending, LIFECYCLE);

  it("closes a parked job without holding its user's usage while it waits for their cases", async () => {
    const { lw, idleJob, client } = world;
    const job = await idleJob();
    await lw.db.begin((sql) => insertApproval(sql, job, { kind: 'budget', reason: 'Spent.', ttlMs: 60_000 }));

    assert.deepEqual(await writtenBeforeCases(close(job.id)), []);
    const [[usage], closed] = [(await client.listUsage()).items, await client.getJob(job.id)];
    assert.deepEqual([usage.cancelled, usage.waitMs], [1, closed.usage.waitMs]);
  });

  it("closes a maintenance attempt without holding its agent while it waits for the user's cases", async () => {
    const { lw, idleJob, report, claim, agent } = world;
    const [caseId, job] = [await report('Odd.'), await idleJob()];
    await claim(job);
    await lw.db`update longwatch.jobs set is_pass = true, is_attempt = true, is_observed = false where id = ${job.id}`;
    await lw.db`
      insert into longwatch.attempts (job_id, case_id, agent, base_id, base_epoch, workspace, checked)
      values (${job.id}, ${caseId}, ${agent}, ${job.releaseId}, 1, '{}', '[]')`;
    const refused = { status: 'failed', error: { code: 'model_unauthorized', message: 'Bad key.' } };

    assert.deepEqual(await writtenBeforeCases(close(job.id, refused)), []);
  });

  it('keeps a case ready when a deploy revives it while a job is counting another occurrence', async () => {
    const { lw, idleJob, report, claim, release, agent, user, frontier } = world;
    const [id, job] = [await report('Odd.'), await idleJob()];
    await claim(job);
    await release(job, { missing: ['a failing check'], lacksChecks: 'old' });

    await lw.db.begin(async (sql) => {
      await lockCases(sql, user);
      const row = await requireCase(sql, { userId: user }, id);
      await readyCasesForNewChecks(lw.db, agent, 'new');
      await changeCase(sql, row, { occurrences: row.occurrences + 1 });
    });

    const [{ readiness, missing, impact }] = await frontier();
    assert.deepEqual([readiness, missing, impact.occurrences], ['ready', [], 2]);
  });
});

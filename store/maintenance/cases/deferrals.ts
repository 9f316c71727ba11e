// A deferral's deadline is stored in a column, not a timer, so it survives any downtime.
import { hasPasses } from '../../../core/passes/settings.js';
import { listAgents } from '../../kernel/agents/agents.js';
import { addRecord } from './records.js';
import { changeCase, lockCases, type CaseRow } from './rows.js';
import type { Database, Sql } from '../../kernel/base/database.js';
import { transact } from '../../kernel/base/transactions.js';
import { runsForUser, wake } from '../../passes/states.js';

type Due = Pick<CaseRow, 'id' | 'userId'>;

/** Includes the cases of agents that are no longer in any config, which belong to no task queue. */
export async function listDueDeferrals(sql: Sql, taskQueue: string, limit: number): Promise<Due[]> {
  return sql<Due[]>`
    select c.id, c.user_id from longwatch.cases c left join longwatch.agents a on a.id = c.agent
    where c.status = 'deferred' and c.deferred_until <= now() and coalesce(a.task_queue, ${taskQueue}) = ${taskQueue}
    order by c.deferred_until limit ${limit}`;
}

export async function reopenDeferredCase(db: Database, { id, userId }: Due): Promise<void> {
  await transact(db, async (sql) => {
    await lockCases(sql, userId);
    // Another worker may have reopened the case, or someone may have made a new decision on it.
    const [row] = await sql<CaseRow[]>`
      select * from longwatch.cases where id = ${id} and status = 'deferred' and deferred_until <= now()`;
    if (!row) return;
    await addRecord(sql, row, { type: 'returned', actor: '(timer)', until: row.deferredUntil });
    await changeCase(sql, row, { status: 'open', deferredUntil: null });
    await wakeMaintainers(sql, row);
  });
}

export async function wakeMaintainers(sql: Sql, { agent, userId }: CaseRow): Promise<void> {
  for (const each of await listAgents(sql)) {
    if (each.info.maintains?.includes(agent) && hasPasses(each.info) && runsForUser(each, userId))
      await wake(sql, each.id, [userId]);
  }
}

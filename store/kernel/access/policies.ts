import type { Policy } from '../../../core/kernel/access/roles.js';
import { json, type Sql } from '../base/database.js';

export async function publishPolicy(sql: Sql, taskQueue: string, policy: Policy): Promise<void> {
  await sql`
    insert into longwatch.policies (task_queue, policy) values (${taskQueue}, ${json(sql, policy)})
    on conflict (task_queue) do update set policy = excluded.policy`;
}

/** Lists the policies of the installations that still have an agent. */
export async function listPolicies(sql: Sql): Promise<{ taskQueue: string; policy: Policy }[]> {
  return sql<{ taskQueue: string; policy: Policy }[]>`
    select * from longwatch.policies
    where task_queue in (select task_queue from longwatch.agents where retired_at is null) order by task_queue`;
}

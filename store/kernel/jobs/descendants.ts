import type { Sql } from '../base/database.js';

/** The ids of a job and of all its sub-agents' jobs, as an array inside a query. */
export function jobTreeIds(sql: Sql, id: string) {
  return sql`array(select id from longwatch.jobs where parent_call_id is not null and lineage @> array[${id}]) || ${id}::text`;
}

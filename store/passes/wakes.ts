// Which users must be checked between the ticks of an agent's Schedule, and when.
import type { AgentRow } from '../kernel/agents/agents.js';
import { onlyRow, type Sql } from '../kernel/base/database.js';

/** Expired lease, woken, overdue by a minute (as after a pause), or due by their own schedule. Each has an index. */
function reasonsToWake(sql: Sql) {
  const isFree = sql`checking_until is null and queued_at is null`;
  const atOnce = sql`interval '0'`;
  return [
    { time: sql`checking_until`, delay: atOnce, applies: sql`true` },
    { time: sql`wake_at`, delay: atOnce, applies: isFree },
    { time: sql`due_at`, delay: sql`interval '1 minute'`, applies: isFree },
    { time: sql`due_at`, delay: atOnce, applies: sql`schedule is not null and ${isFree}` },
  ];
}

export function usersToWake(sql: Sql, agent: string) {
  return sql` union all `.join(
    reasonsToWake(sql).map(
      ({ time, delay, applies }) => sql`
        select user_id from longwatch.pass_states where agent = ${agent} and ${time} <= now() - ${delay} and ${applies}`,
    ),
  );
}

export interface AgentToWake extends Pick<AgentRow, 'id' | 'paused'> {
  isSynced: boolean;
  /** How long until a user must be checked or, if not above 0, since when one has waited. Null if only the Schedule is outdated. */
  inMs: number | null;
}

/** The agents whose Schedule is outdated, or that have a user who is queued or must be checked within `withinMs`. */
export async function listAgentsToWake(sql: Sql, taskQueue: string, withinMs: number): Promise<AgentToWake[]> {
  const queued = { time: sql`queued_at`, delay: sql`interval '0'`, applies: sql`checking_until is null` };
  // With `order by`, Postgres reads the start of an index, whatever its statistics say.
  const firstTimes = [...reasonsToWake(sql), queued].map(
    ({ time, delay, applies }) => sql`(
      select ${time} + ${delay} from longwatch.pass_states
      where agent = a.id and ${time} is not null and ${applies} order by ${time} limit 1)`,
  );
  return sql<AgentToWake[]>`
    select * from (
      select id, paused, version = synced_version as is_synced,
        (1000 * extract(epoch from least(${sql`, `.join(firstTimes)}) - now()))::float8 as in_ms
      from longwatch.agents a where task_queue = ${taskQueue} and retired_at is null offset 0) agents
    where not is_synced or in_ms <= ${withinMs}`;
}

/** A value that changes whenever one of the installation's agents does, or is synced. */
export async function digestAgentVersions(sql: Sql, taskQueue: string): Promise<string> {
  const { digest } = await onlyRow(sql<{ digest: string }[]>`
    select encode(sha256(convert_to(concat(
      string_agg(concat_ws(' ', id, version, synced_version, anchor, schedule_zones), ' ' order by id)), 'UTF8')), 'hex') as digest
    from longwatch.agents where task_queue = ${taskQueue} and retired_at is null`);
  return digest;
}

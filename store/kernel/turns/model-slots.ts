// Limits the calls that one model gets at once from all workers together. Workers share no memory, so the queue is a table.
import { announce } from '../base/changes.js';
import type { Database, Sql } from '../base/database.js';
import { transact } from '../base/transactions.js';

interface SlotRequest {
  id: string;
  /** The installation and the model. */
  queue: string;
  limit: number;
  userId: string;
  leaseMs: number;
}

/** Joins the queue, or extends the lease. A request that expired during an outage is inserted again with `isGranted`. */
export function renewSlotRequest(db: Database, request: SlotRequest, isGranted: boolean): Promise<void> {
  const { id, queue, userId, leaseMs } = request;
  const upsert = (sql: Sql) => sql`
    insert into longwatch.model_tickets (id, line, user_id, round, is_called, expires_at)
    select ${id}, ${queue}, ${userId},
      greatest(0, max(round) filter (where user_id = ${userId}) + 1, min(round) filter (where not is_called)),
      ${isGranted}, now() + ${leaseMs} * interval '1 ms'
    from longwatch.model_tickets where line = ${queue}
    on conflict (id) do update set expires_at = excluded.expires_at`;
  return changeQueue(db, request, upsert);
}

export function dropSlotRequest(db: Database, request: SlotRequest): Promise<void> {
  return changeQueue(db, request, (sql) => sql`delete from longwatch.model_tickets where id = ${request.id}`);
}

export async function isSlotGranted(sql: Sql, id: string): Promise<boolean> {
  return (await sql`select from longwatch.model_tickets where id = ${id} and is_called`).length > 0;
}

/** Makes the change, then grants the free slots: first to users with the fewest calls under way, then round-robin. */
async function changeQueue(db: Database, { queue, limit }: SlotRequest, change: (sql: Sql) => Promise<unknown>) {
  await transact(db, async (sql) => {
    const [, , , granted] = await Promise.all([
      sql`select pg_advisory_xact_lock(hashtext('longwatch model tickets'), hashtext(${queue}))`,
      change(sql),
      sql`delete from longwatch.model_tickets where line = ${queue} and expires_at < now()`,
      sql<{ id: string }[]>`
        with tickets as (
          select *, row_number() over (partition by user_id order by not is_called, seq) as place
          from longwatch.model_tickets where line = ${queue})
        update longwatch.model_tickets set is_called = true where id in (
          select id from tickets where not is_called order by place, round, seq
          limit greatest(0, ${limit} - (select count(*) from tickets where is_called)))
        returning id`,
    ]);
    await Promise.all(granted.map(({ id }) => announce(sql, id)));
  });
}

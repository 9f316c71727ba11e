import { announce } from '../base/changes.js';
import type { Database, Sql } from '../base/database.js';
import { transact } from '../base/transactions.js';

export interface Ticket {
  id: string;
  /** The installation and the model. */
  line: string;
  limit: number;
  userId: string;
  leaseMs: number;
}

/** Joins the line, or stays in it. A ticket that lapsed in an outage comes back as it was, called or not. */
export function keepTicket(db: Database, ticket: Ticket, isCalled: boolean): Promise<void> {
  const { id, line, userId, leaseMs } = ticket;
  return changeLine(
    db,
    ticket,
    (sql) => sql`
      insert into longwatch.model_tickets (id, line, user_id, round, is_called, expires_at)
      select ${id}, ${line}, ${userId},
        greatest(0, max(round) filter (where user_id = ${userId}) + 1, min(round) filter (where not is_called)),
        ${isCalled}, now() + ${leaseMs} * interval '1 ms'
      from longwatch.model_tickets where line = ${line}
      on conflict (id) do update set expires_at = excluded.expires_at`,
  );
}

export function dropTicket(db: Database, ticket: Ticket): Promise<void> {
  return changeLine(db, ticket, (sql) => sql`delete from longwatch.model_tickets where id = ${ticket.id}`);
}

export async function isTicketCalled(sql: Sql, id: string): Promise<boolean> {
  return (await sql`select from longwatch.model_tickets where id = ${id} and is_called`).length > 0;
}

/** Then calls as many as there is room for: first those whose user has the fewest calls under way, then round by round. */
async function changeLine(db: Database, { line, limit }: Ticket, change: (sql: Sql) => Promise<unknown>) {
  await transact(db, async (sql) => {
    const [, , , called] = await Promise.all([
      sql`select pg_advisory_xact_lock(hashtext('longwatch model tickets'), hashtext(${line}))`,
      change(sql),
      sql`delete from longwatch.model_tickets where line = ${line} and expires_at < now()`,
      sql<{ id: string }[]>`
        with tickets as (
          select *, row_number() over (partition by user_id order by not is_called, seq) as place
          from longwatch.model_tickets where line = ${line})
        update longwatch.model_tickets set is_called = true where id in (
          select id from tickets where not is_called order by place, round, seq
          limit greatest(0, ${limit} - (select count(*) from tickets where is_called)))
        returning id`,
    ]);
    await Promise.all(called.map(({ id }) => announce(sql, id)));
  });
}

// Each call is a job of its own, but the client's model remembers what earlier calls returned. So the mark is kept by user.
import { GATEWAY_LIMITS } from '../../core/gateway/limits.js';
import { hasAllSources, mergeSources } from '../../core/kernel/access/untrusted.js';
import { onlyRow, type Sql } from '../kernel/base/database.js';

/**
 * Records a use of the gateway, and returns the sources that the user's clients have read. It locks the user's row until
 * the transaction ends, so one user's calls start one at a time, on all servers.
 */
export async function lockGatewayUser(sql: Sql, userId: string): Promise<string[]> {
  const { untrusted } = await onlyRow(sql<{ untrusted: string[] }[]>`
    insert into longwatch.gateway_users as u (user_id) values (${userId})
    on conflict (user_id) do update set used_at = now(), untrusted = case
      when u.used_at > now() - ${GATEWAY_LIMITS.untrustedIdleMs}::integer * interval '1 ms' then u.untrusted else '{}' end
    returning untrusted`);
  return untrusted;
}

/** This must commit before a client is sent the content. Call it in a transaction. */
export async function markGatewayUser(sql: Sql, userId: string, sources: string[]): Promise<void> {
  const known = await lockGatewayUser(sql, userId);
  if (hasAllSources(known, sources)) return;
  await sql`
    update longwatch.gateway_users set untrusted = ${mergeSources(known, sources)}::text[] where user_id = ${userId}`;
}

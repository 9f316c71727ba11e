import { newId } from '../../core/kernel/base/ids.js';
import type { Webhook } from '../../core/events/webhooks.js';
import { firstRow, onlyRow, type Sql } from '../kernel/base/database.js';

export interface WebhookRow extends Pick<Webhook, 'id' | 'kind' | 'source'> {
  seq: string;
  userId: string;
  secret: string;
  createdAt: Date;
}

export async function insertWebhook(sql: Sql, hook: Omit<WebhookRow, 'id' | 'seq' | 'createdAt'>): Promise<WebhookRow> {
  const { userId, kind, source, secret } = hook;
  return onlyRow(sql<WebhookRow[]>`
    insert into longwatch.webhooks (id, user_id, kind, source, secret)
    values (${newId('hook')}, ${userId}, ${kind}, ${source}, ${secret}) returning *`);
}

type OwnedWebhook = WebhookRow & { isOwnerDisabled: boolean };

export async function findWebhook(sql: Sql, id: string): Promise<OwnedWebhook | undefined> {
  return firstRow(sql<OwnedWebhook[]>`
    select w.*, u.disabled as is_owner_disabled
    from longwatch.webhooks w join longwatch.users u on u.id = w.user_id where w.id = ${id}`);
}

export async function listWebhooks(sql: Sql, userId: string): Promise<WebhookRow[]> {
  return sql<WebhookRow[]>`select * from longwatch.webhooks where user_id = ${userId} order by seq desc`;
}

export async function deleteWebhook(sql: Sql, userId: string, id: string): Promise<boolean> {
  return (await sql`delete from longwatch.webhooks where id = ${id} and user_id = ${userId}`).count === 1;
}

export function showWebhook(
  { id, kind, source, createdAt }: WebhookRow,
  publicUrl: string | null | undefined,
): Omit<Webhook, 'refusals' | 'deliveries'> {
  const path = `/hooks/${id}`;
  return { id, kind, source, path, url: publicUrl ? publicUrl + path : null, createdAt: createdAt.toISOString() };
}

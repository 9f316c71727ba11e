// The log of each webhook's last deliveries.
import { limitsFor, REFUSAL_LIMITS } from '../../core/events/webhook-refusals.js';
import type { WebhookDelivery } from '../../core/events/webhooks.js';
import type { Sql } from '../kernel/base/database.js';

export interface DeliveryRow extends Pick<WebhookDelivery, 'outcome' | 'verified' | 'deliveryId'> {
  webhookId: string;
  code: string | null;
  at: Date;
}

/** It does nothing if the webhook does not exist. */
export async function logDelivery(sql: Sql, delivery: DeliveryRow): Promise<void> {
  const { webhookId, verified, deliveryId, outcome, code, at } = delivery;
  await sql`
    insert into longwatch.webhook_deliveries (webhook_id, is_verified, delivery_id, outcome, code, received_at)
    select id, ${verified}, ${deliveryId}, ${outcome}, ${code}, ${at} from longwatch.webhooks where id = ${webhookId}
    for key share`;
  // A row that is locked is being trimmed by another delivery.
  await sql`
    delete from longwatch.webhook_deliveries where seq in (
      select seq from longwatch.webhook_deliveries where seq in (
        select seq from longwatch.webhook_deliveries where webhook_id = ${webhookId} and is_verified = ${verified}
        order by seq desc offset ${limitsFor(delivery).logged})
      for update skip locked)`;
}

export type ListedDelivery = DeliveryRow & Pick<WebhookDelivery, 'event'>;

/** Newest first, each with the event that has its id. */
export async function listDeliveries(sql: Sql, webhookIds: string[]): Promise<ListedDelivery[]> {
  const { verified, unverified, days } = REFUSAL_LIMITS;
  return sql<ListedDelivery[]>`
    select d.webhook_id, d.is_verified as verified, d.delivery_id, d.outcome, d.code, d.received_at as at, (
      select json_build_object('id', e.id, 'type', e.type) from longwatch.events e
      where e.user_id = w.user_id and e.source = w.source and e.external_id = d.delivery_id) as event
    from (
      select *, row_number() over (partition by webhook_id, is_verified order by seq desc) as place
      from longwatch.webhook_deliveries
      where webhook_id = any(${webhookIds}::text[]) and received_at > now() - make_interval(days => ${days})
    ) d join longwatch.webhooks w on w.id = d.webhook_id
    where d.place <= case when d.is_verified then ${verified.logged}::int else ${unverified.logged}::int end
    order by d.received_at desc, d.seq desc`;
}

import { NOT_ALLOWED } from '../../core/notifications/channel-failures.js';
import { destinationOf, isAllowed } from '../../core/notifications/channel-hosts.js';
import type { Channel, Target } from '../../core/notifications/channels.js';
import { newId } from '../../core/kernel/base/ids.js';
import { andEqual, json, type Sql } from '../kernel/base/database.js';
import { listSettings } from './settings.js';

export const REMOVED = 'the channel was removed';

export interface ChannelRow extends Omit<Channel, 'destination' | 'retryAt' | 'createdAt'> {
  target: Target;
  retryAt: Date | null;
  createdAt: Date;
}

type Choices = Pick<Channel, 'label' | 'kinds'>;

/** A subquery that counts, by status, the deliveries of the channels that `channelIds` selects. */
export function deliveryCounts(sql: Sql, channelIds: ReturnType<typeof json>) {
  return sql`(
    select json_build_object(
      'pending', count(*) filter (where status = 'pending'),
      'delivered', count(*) filter (where status = 'delivered'),
      'failed', count(*) filter (where status = 'failed'),
      'cancelled', count(*) filter (where status = 'cancelled'),
      'attempts', coalesce(sum(attempts), 0))
    from longwatch.deliveries where channel_id in (${channelIds}))`;
}

/** Serialises a user's channel requests until the transaction ends, so that concurrent ones cannot exceed the limits. */
export async function lockChannelsOf(sql: Sql, userId: string): Promise<void> {
  await sql`select from longwatch.users where id = ${userId} for no key update`;
}

export async function insertChannel(sql: Sql, userId: string, target: Target, choices: Choices): Promise<string> {
  const id = newId('chan');
  await sql`
    insert into longwatch.channels (id, user_id, type, label, kinds, target)
    values (${id}, ${userId}, ${target.type}, ${json(sql, choices.label)}, ${choices.kinds}::text[], ${json(sql, target)})`;
  return id;
}

export async function listChannels(sql: Sql, userId: string, id?: string): Promise<ChannelRow[]> {
  return sql<ChannelRow[]>`
    select id, type, label, kinds, target, failures, error, created_at,
      case when retry_at > now() then retry_at end as retry_at, ${deliveryCounts(sql, sql`c.id`)} as deliveries
    from longwatch.channels c where user_id = ${userId} and target is not null ${andEqual(sql, { id })}
    order by seq desc`;
}

export async function updateChannel(sql: Sql, id: string, { label, kinds }: Partial<Choices>): Promise<void> {
  await sql`
    update longwatch.channels set
      label = ${label === undefined ? sql`label` : json(sql, label)}, kinds = coalesce(${kinds ?? null}::text[], kinds)
    where id = ${id}`;
}

export async function endBackOff(sql: Sql, id: string): Promise<void> {
  await sql`update longwatch.channels set retry_at = null where id = ${id}`;
}

/** Clears the error of channels whose destination was not allowed, and now is by every installation. */
export async function clearOutdatedErrors(sql: Sql): Promise<void> {
  const hasError = sql`c.failures > 0 and c.target is not null and c.error = ${NOT_ALLOWED.error}`;
  const refused = await sql<{ id: string; target: Target; role: string }[]>`
    select c.id, c.target, u.role from longwatch.channels c join longwatch.users u on u.id = c.user_id where ${hasError}`;
  const installations = refused.length > 0 ? await listSettings(sql) : [];
  if (installations.length === 0) return;
  for (const { id, target, role } of refused)
    if (installations.every(({ settings }) => isAllowed(settings, role, target)))
      await sql`
        update longwatch.channels set failures = 0, error = null, owner_told = false, retry_at = null
        where id in (select id from longwatch.channels c where id = ${id} and ${hasError} for no key update skip locked)`;
}

/** Erases the channel's secrets and cancels its pending deliveries. Call it in a transaction. */
export async function removeChannel(sql: Sql, id: string): Promise<void> {
  await sql`update longwatch.channels set target = null, label = null, retry_at = null where id = ${id}`;
  await sql`
    update longwatch.deliveries set status = 'cancelled', error = ${REMOVED}, ended_at = now()
    where channel_id = ${id} and status = 'pending'`;
}

export function showChannel({ target, retryAt, createdAt, ...channel }: ChannelRow): Channel {
  return {
    ...channel,
    destination: destinationOf(target),
    retryAt: retryAt?.toISOString() ?? null,
    createdAt: createdAt.toISOString(),
  };
}

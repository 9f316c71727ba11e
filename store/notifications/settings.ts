import type { PublishedSettings } from '../../core/notifications/settings.js';
import { json, type Sql } from '../kernel/base/database.js';

export async function publishSettings(sql: Sql, taskQueue: string, settings: PublishedSettings): Promise<void> {
  await sql`
    insert into longwatch.notification_settings (task_queue, settings) values (${taskQueue}, ${json(sql, settings)})
    on conflict (task_queue) do update set settings = excluded.settings, published_at = excluded.published_at`;
}

/** The settings of installations that still have an agent. The one that published last comes first. */
export async function listSettings(sql: Sql): Promise<{ taskQueue: string; settings: PublishedSettings }[]> {
  return sql<{ taskQueue: string; settings: PublishedSettings }[]>`
    select task_queue, settings from longwatch.notification_settings
    where task_queue in (select task_queue from longwatch.agents where retired_at is null) order by published_at desc`;
}

import { LongwatchError } from '../../core/kernel/base/errors.js';
import { foreignId } from '../../core/kernel/base/ids.js';
import {
  notificationQuerySchema,
  type Notification,
  type NotificationCounters,
  type NotificationQuery,
} from '../../core/notifications/notifications.js';
import { tokenQuerySchema, toPage, type Page, type TokenQuery } from '../../core/kernel/base/pages.js';
import { shorten } from '../../core/kernel/base/text.js';
import { parseOrThrow } from '../../core/kernel/base/validation.js';
import * as store from '../../store/notifications/inbox.js';
import type { Caller } from '../kernel/base/backend.js';
import { isAdmin, requireAdmin } from '../kernel/access/users.js';

export async function listNotifications(
  { backend, user }: Caller,
  query: NotificationQuery = {},
): Promise<Page<Notification>> {
  const filter = parseOrThrow(notificationQuerySchema, query);
  const rows = await store.listNotifications(backend.db, user.id, { ...filter, limit: filter.limit + 1 });
  return toPage(rows, filter.limit, store.showNotification);
}

export async function getNotification({ backend, user }: Caller, id: string): Promise<Notification> {
  const isId = foreignId.safeParse(id).success;
  const [row] = isId ? await store.listNotifications(backend.db, user.id, { id, limit: 1 }) : [];
  if (row) return store.showNotification(row);
  const message = `you have no notification ${shorten(String(id), 100)}. \`longwatch notifications\` lists yours.`;
  throw new LongwatchError('unknown_notification', message);
}

export async function markRead(caller: Caller, id: string): Promise<{ marked: number }> {
  await getNotification(caller, id);
  return { marked: await store.markRead(caller.backend.db, caller.user.id, id) };
}

export async function markAllRead({ backend, user }: Caller): Promise<{ marked: number }> {
  return { marked: await store.markRead(backend.db, user.id) };
}

/** An admin gets every user's counters. Other users get their own. */
export async function listCounters(caller: Caller, query: TokenQuery = {}): Promise<Page<NotificationCounters>> {
  const filter = parseOrThrow(tokenQuerySchema, query);
  const user = filter.user ?? (isAdmin(caller) ? undefined : caller.user.id);
  if (user !== caller.user.id) requireAdmin(caller, "see others' counters");
  const rows = await store.listCounters(caller.backend.db, { ...filter, user, limit: filter.limit + 1 });
  return toPage(rows, filter.limit, ({ seq: _seq, ...counters }) => counters);
}

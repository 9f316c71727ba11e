import {
  notificationQuerySchema,
  type Notification,
  type NotificationCounters,
  type NotificationQuery,
} from '../../core/notifications/notifications.js';
import { tokenQuerySchema, type Page, type TokenQuery } from '../../core/kernel/base/pages.js';
import { parseOrThrow } from '../../core/kernel/base/validation.js';
import * as store from '../../store/notifications/inbox.js';
import { whoseCounters } from '../kernel/access/roles.js';
import type { Caller } from '../kernel/base/backend.js';
import { isId, readPage, unknownId, withoutSeq } from '../kernel/base/lookups.js';

export async function listNotifications(
  { backend, user }: Caller,
  query: NotificationQuery = {},
): Promise<Page<Notification>> {
  const filter = parseOrThrow(notificationQuerySchema, query);
  return readPage(filter, (page) => store.listNotifications(backend.db, user.id, page), store.showNotification);
}

export async function getNotification({ backend, user }: Caller, id: string): Promise<Notification> {
  const [row] = isId(id) ? await store.listNotifications(backend.db, user.id, { id, limit: 1 }) : [];
  if (row) return store.showNotification(row);
  throw unknownId('notification', id);
}

export async function markNotificationRead(caller: Caller, id: string): Promise<{ marked: number }> {
  await getNotification(caller, id);
  return { marked: await store.markRead(caller.backend.db, caller.user.id, id) };
}

export async function markAllNotificationsRead({ backend, user }: Caller): Promise<{ marked: number }> {
  return { marked: await store.markRead(backend.db, user.id) };
}

/** An admin gets every user's counters. Other users get their own. */
export async function listNotificationCounters(
  caller: Caller,
  query: TokenQuery = {},
): Promise<Page<NotificationCounters>> {
  const filter = parseOrThrow(tokenQuerySchema, query);
  const user = whoseCounters(caller, filter.user);
  return readPage({ ...filter, user }, (page) => store.listCounters(caller.backend.db, page), withoutSeq);
}

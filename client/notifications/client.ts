import type { Channel, ChannelChanges, NewChannel } from '../../core/notifications/channels.js';
import type { Notification, NotificationCounters, NotificationQuery } from '../../core/notifications/notifications.js';
import type { Page, TokenQuery } from '../../core/kernel/base/pages.js';
import * as channels from './channels.js';
import * as inbox from './inbox.js';

/** The part of the client that is about a user's notifications, and where they go. */
export interface NotificationClient {
  listNotifications(query?: NotificationQuery): Promise<Page<Notification>>;
  getNotification(id: string): Promise<Notification>;
  markNotificationRead(id: string): Promise<{ marked: number }>;
  markAllNotificationsRead(): Promise<{ marked: number }>;
  /** Counters by user. An admin gets every user's. */
  listNotificationCounters(query?: TokenQuery): Promise<Page<NotificationCounters>>;
  /** A webhook's `secret` is shown this once. */
  addChannel(channel: NewChannel): Promise<Channel & { secret?: string }>;
  listChannels(): Promise<Page<Channel>>;
  updateChannel(id: string, changes: ChannelChanges): Promise<Channel>;
  removeChannel(id: string): Promise<{ removed: true }>;
  /** Queues a test for this channel. It is tried once; read the notification's delivery for the result. */
  testChannel(id: string): Promise<Notification>;
}

export const notificationOperations = { ...inbox, ...channels };

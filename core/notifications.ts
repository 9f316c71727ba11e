import { z } from 'zod';
import type { Config } from './definitions.js';
import type { Env } from './models.js';

export const NOTIFY = 'notify';

export const newNotificationSchema = z.object({ title: z.string(), body: z.string().optional() });
export type NewNotification = z.input<typeof newNotificationSchema>;

export type NotificationSettings = object;
export const notificationSettingsSchema = z.object({});

export type ReadyNotifications = object;

export function prepareNotifications(_config: Config, _env: Env): ReadyNotifications {
  return {};
}

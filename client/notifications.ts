import type { Bind } from './backend.js';

export type NotificationClient = object;

export function notificationClient(_bind: Bind): NotificationClient {
  return {};
}

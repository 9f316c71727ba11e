import type { EventQuery, InboxEvent, NewEvent, Receipt, WholeEvent } from '../../core/events/events.js';
import type { Page } from '../../core/kernel/base/pages.js';
import type { NewWebhook, Webhook } from '../../core/events/webhooks.js';
import * as inbox from './inbox.js';
import * as webhooks from './webhooks.js';

/** The user's event inbox, and the webhooks that fill it. */
export interface EventClient {
  addEvents(events: NewEvent | NewEvent[]): Promise<Receipt>;
  listEvents(query?: EventQuery): Promise<Page<InboxEvent>>;
  getEvent(id: string): Promise<WholeEvent>;
  /** Puts an event that was set aside back into the inbox. */
  retryEvent(id: string): Promise<WholeEvent>;
  createWebhook(webhook: NewWebhook): Promise<Webhook & { secret: string }>;
  listWebhooks(): Promise<Page<Webhook>>;
  removeWebhook(id: string): Promise<{ removed: true }>;
}

export const eventOperations = { ...inbox, ...webhooks };

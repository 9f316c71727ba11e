import type { EventQuery, InboxEvent, NewEvent, Receipt, WholeEvent } from '../../core/events/events.js';
import type { Page } from '../../core/kernel/base/pages.js';
import type { AgentChanges, AgentStatus, Override, Trigger, Triggered } from '../../core/passes/settings.js';
import type { NewWebhook, Webhook } from '../../core/events/webhooks.js';
import { getAgent, listAgents, overrideAgent, updateAgent } from './agents.js';
import type { Bind } from '../kernel/base/backend.js';
import { addEvents, getEvent, listEvents, retryEvent } from '../events/inbox.js';
import { triggerAgent } from './triggers.js';
import { createWebhook, listWebhooks, removeWebhook } from '../events/webhooks.js';

/** The part of the client that is about when agents wake, and for what. */
export interface PassClient {
  listAgents(): Promise<Page<AgentStatus>>;
  getAgent(id: string): Promise<AgentStatus>;
  /** For everyone. Null goes back to the config's. */
  updateAgent(id: string, changes: AgentChanges): Promise<AgentStatus>;
  /** For the client's own user. */
  overrideAgent(id: string, changes: Override): Promise<AgentStatus>;
  /** Looks for work now, and says what came of it. */
  triggerAgent(id: string, options?: Trigger): Promise<Triggered>;
  addEvents(events: NewEvent | NewEvent[]): Promise<Receipt>;
  listEvents(query?: EventQuery): Promise<Page<InboxEvent>>;
  getEvent(id: string): Promise<WholeEvent>;
  /** Puts an event that was set aside back into the inbox. */
  retryEvent(id: string): Promise<WholeEvent>;
  createWebhook(webhook: NewWebhook): Promise<Webhook & { secret: string }>;
  listWebhooks(): Promise<Page<Webhook>>;
  removeWebhook(id: string): Promise<{ removed: true }>;
}

export function passClient(bind: Bind): PassClient {
  return {
    listAgents: bind(listAgents),
    getAgent: bind(getAgent),
    updateAgent: bind(updateAgent),
    overrideAgent: bind(overrideAgent),
    triggerAgent: bind(triggerAgent),
    addEvents: bind(addEvents),
    listEvents: bind(listEvents),
    getEvent: bind(getEvent),
    retryEvent: bind(retryEvent),
    createWebhook: bind(createWebhook),
    listWebhooks: bind(listWebhooks),
    removeWebhook: bind(removeWebhook),
  };
}

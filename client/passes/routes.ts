import { z } from 'zod';
import {
  eventQuerySchema,
  eventSchema,
  newEventSchema,
  receiptSchema,
  wholeEventSchema,
  type NewEvent,
} from '../../core/events/events.js';
import { pageSchema } from '../../core/kernel/base/pages.js';
import {
  agentChangesSchema,
  agentStatusSchema,
  overrideSchema,
  triggeredSchema,
  triggerSchema,
  type AgentChanges,
  type Override,
  type Trigger,
} from '../../core/passes/settings.js';
import { newWebhookSchema, webhookSchema, type NewWebhook } from '../../core/events/webhooks.js';
import { getAgent, listAgents, overrideAgent, updateAgent } from './agents.js';
import { addEvents, getEvent, listEvents, retryEvent } from '../events/inbox.js';
import { triggerAgent } from './triggers.js';
import { createWebhook, listWebhooks, removeWebhook } from '../events/webhooks.js';
import type { Route } from '../kernel/http/route.js';

export const PASS_ROUTES: Route[] = [
  {
    method: 'get',
    path: '/api/agents',
    summary: 'List the agents, with their settings and where each stands with you.',
    response: pageSchema(agentStatusSchema),
    handle: (caller) => listAgents(caller),
  },
  {
    method: 'get',
    path: '/api/agents/:id',
    summary: 'Get an agent.',
    response: agentStatusSchema,
    handle: (caller, request) => getAgent(caller, request.param('id')),
  },
  {
    method: 'patch',
    path: '/api/agents/:id',
    summary: "Change an agent's settings for everyone. Null goes back to the config's. Admins only.",
    body: agentChangesSchema,
    response: agentStatusSchema,
    handle: (caller, request) => updateAgent(caller, request.param('id'), request.body as AgentChanges),
  },
  {
    method: 'patch',
    path: '/api/agents/:id/mine',
    summary: 'Turn your own passes off or on, or give them a schedule of their own.',
    body: overrideSchema,
    response: agentStatusSchema,
    handle: (caller, request) => overrideAgent(caller, request.param('id'), request.body as Override),
  },
  {
    method: 'post',
    path: '/api/agents/:id/trigger',
    summary: 'Look for work now, for you or, as an admin, for everyone. A pass starts only if there is some.',
    body: triggerSchema,
    bodyIsOptional: true,
    response: triggeredSchema,
    mayBePending: true,
    handle: (caller, request) => triggerAgent(caller, request.param('id'), request.body as Trigger | undefined),
  },
  {
    method: 'post',
    path: '/api/events',
    summary: 'Put an event, or a list of them, into your inbox. If one is wrong, none is added.',
    body: z.union([newEventSchema, z.array(newEventSchema)]),
    response: receiptSchema,
    handle: (caller, { body }) => addEvents(caller, body as NewEvent),
  },
  {
    method: 'get',
    path: '/api/events',
    summary: 'List your events, newest first, with what each agent decided.',
    query: eventQuerySchema,
    response: pageSchema(eventSchema),
    handle: (caller, { query }) => listEvents(caller, query),
  },
  {
    method: 'get',
    path: '/api/events/:id',
    summary: 'Get an event with its whole payload.',
    response: wholeEventSchema,
    handle: (caller, request) => getEvent(caller, request.param('id')),
  },
  {
    method: 'post',
    path: '/api/events/:id/retry',
    summary: 'Put an event that was set aside back into the inbox.',
    response: wholeEventSchema,
    handle: (caller, request) => retryEvent(caller, request.param('id')),
  },
  {
    method: 'post',
    path: '/api/webhooks',
    summary: 'Make an address at which signed webhooks become your events. The secret is shown this once.',
    body: newWebhookSchema,
    response: webhookSchema.extend({ secret: z.string() }),
    status: 201,
    handle: (caller, { body }) => createWebhook(caller, body as NewWebhook),
  },
  {
    method: 'get',
    path: '/api/webhooks',
    summary: 'List your webhooks.',
    response: pageSchema(webhookSchema),
    handle: (caller) => listWebhooks(caller),
  },
  {
    method: 'delete',
    path: '/api/webhooks/:id',
    summary: 'Remove one of your webhooks.',
    response: z.object({ removed: z.literal(true) }),
    handle: (caller, request) => removeWebhook(caller, request.param('id')),
  },
];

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
import { newWebhookSchema, webhookSchema, type NewWebhook } from '../../core/events/webhooks.js';
import { addEvents, getEvent, listEvents, retryEvent } from './inbox.js';
import { createWebhook, listWebhooks, removeWebhook } from './webhooks.js';
import type { Route } from '../kernel/http/route.js';

export const EVENT_ROUTES = [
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
] as const satisfies Route[];

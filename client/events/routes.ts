import { z } from 'zod';
import * as contracts from '../../core/events/events.js';
import { pageSchema } from '../../core/kernel/base/pages.js';
import { newWebhookSchema, webhookSchema } from '../../core/events/webhooks.js';
import { addEvents, getEvent, listEvents, retryEvent } from './inbox.js';
import { createWebhook, listWebhooks, removeWebhook } from './webhooks.js';
import { route } from '../kernel/http/route.js';

export const EVENT_ROUTES = [
  route.post('/api/events', {
    summary: 'Put an event, or a list of them, into your inbox. If one is wrong, none is added.',
    body: z.union([contracts.newEventSchema, z.array(contracts.newEventSchema)]),
    response: contracts.receiptSchema,
    handle: (caller, { body }) => addEvents(caller, body),
  }),
  route.get('/api/events', {
    summary: 'List your events, newest first, with what each agent decided.',
    query: contracts.eventQuerySchema,
    response: pageSchema(contracts.eventSchema),
    handle: (caller, { query }) => listEvents(caller, query),
  }),
  route.get('/api/events/:id', {
    summary: 'Get an event with its whole payload.',
    response: contracts.wholeEventSchema,
    handle: (caller, { params }) => getEvent(caller, params.id),
  }),
  route.post('/api/events/:id/retry', {
    summary: 'Put an event that was set aside back into the inbox.',
    response: contracts.wholeEventSchema,
    handle: (caller, { params }) => retryEvent(caller, params.id),
  }),
  route.post('/api/webhooks', {
    summary: 'Make an address at which signed webhooks become your events. The secret is shown this once.',
    body: newWebhookSchema,
    response: webhookSchema.extend({ secret: z.string() }),
    status: 201,
    handle: (caller, { body, site }) => createWebhook(caller, body, site),
  }),
  route.get('/api/webhooks', {
    summary: 'List your webhooks, each with its last deliveries.',
    response: pageSchema(webhookSchema),
    handle: (caller, { site }) => listWebhooks(caller, site),
  }),
  route.delete('/api/webhooks/:id', {
    summary: 'Remove one of your webhooks.',
    response: z.object({ removed: z.literal(true) }),
    handle: (caller, { params }) => removeWebhook(caller, params.id),
  }),
];

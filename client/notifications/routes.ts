import { z } from 'zod';
import { channelChangesSchema, channelSchema, newChannelSchema } from '../../core/notifications/channels.js';
import * as contracts from '../../core/notifications/notifications.js';
import { pageSchema, tokenQuerySchema } from '../../core/kernel/base/pages.js';
import { addChannel, listChannels, removeChannel, testChannel, updateChannel } from './channels.js';
import * as inbox from './inbox.js';
import { route } from '../kernel/http/route.js';

const marked = z.object({ marked: z.int().describe('How many were unread') });

export const NOTIFICATION_ROUTES = [
  route.get('/api/notifications', {
    summary: 'List your notifications, newest first, each with its deliveries.',
    query: contracts.notificationQuerySchema,
    response: pageSchema(contracts.notificationSchema),
    handle: (caller, { query }) => inbox.listNotifications(caller, query),
  }),
  // Must come before `/:id`, which would match this path too.
  route.get('/api/notifications/counters', {
    summary: "List counters of notifications and deliveries by user: your own or, as an admin, everyone's.",
    query: tokenQuerySchema,
    response: pageSchema(contracts.notificationCountersSchema),
    handle: (caller, { query }) => inbox.listNotificationCounters(caller, query),
  }),
  route.get('/api/notifications/:id', {
    summary: 'Get one of your notifications.',
    response: contracts.notificationSchema,
    handle: (caller, { params }) => inbox.getNotification(caller, params.id),
  }),
  route.post('/api/notifications/:id/read', {
    summary: 'Mark one of your notifications as read.',
    response: marked,
    handle: (caller, { params }) => inbox.markNotificationRead(caller, params.id),
  }),
  route.post('/api/notifications/read', {
    summary: 'Mark all your notifications as read.',
    response: marked,
    handle: (caller) => inbox.markAllNotificationsRead(caller),
  }),
  route.post('/api/channels', {
    summary: "Add a channel for your notifications. A webhook's secret is shown this once.",
    body: newChannelSchema,
    response: channelSchema.extend({ secret: z.string().optional() }),
    status: 201,
    handle: (caller, { body }) => addChannel(caller, body),
  }),
  route.get('/api/channels', {
    summary: 'List your channels, with their counters.',
    response: pageSchema(channelSchema),
    handle: (caller) => listChannels(caller),
  }),
  route.patch('/api/channels/:id', {
    summary: "Change a channel's label, or the kinds of notification that it gets.",
    body: channelChangesSchema,
    response: channelSchema,
    handle: (caller, { params, body }) => updateChannel(caller, params.id, body),
  }),
  route.delete('/api/channels/:id', {
    summary: 'Remove one of your channels, and cancel what waits for it.',
    response: z.object({ removed: z.literal(true) }),
    handle: (caller, { params }) => removeChannel(caller, params.id),
  }),
  route.post('/api/channels/:id/test', {
    summary: 'Queue a test for one of your channels. Get the notification to see how it went.',
    response: contracts.notificationSchema,
    status: 202,
    handle: (caller, { params }) => testChannel(caller, params.id),
  }),
];

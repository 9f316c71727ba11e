import { z } from 'zod';
import {
  channelChangesSchema,
  channelSchema,
  newChannelSchema,
  type ChannelChanges,
  type NewChannel,
} from '../../core/notifications/channels.js';
import {
  notificationCountersSchema,
  notificationQuerySchema,
  notificationSchema,
} from '../../core/notifications/notifications.js';
import { pageSchema, tokenQuerySchema } from '../../core/kernel/base/pages.js';
import { addChannel, listChannels, removeChannel, testChannel, updateChannel } from './channels.js';
import { getNotification, listCounters, listNotifications, markAllRead, markRead } from './inbox.js';
import type { Route } from '../kernel/http/route.js';

const marked = z.object({ marked: z.int().describe('How many were unread') });

export const NOTIFICATION_ROUTES = [
  {
    method: 'get',
    path: '/api/notifications',
    summary: 'List your notifications, newest first, each with its deliveries.',
    query: notificationQuerySchema,
    response: pageSchema(notificationSchema),
    handle: (caller, { query }) => listNotifications(caller, query),
  },
  // Must come before `/:id`, which would match this path too.
  {
    method: 'get',
    path: '/api/notifications/counters',
    summary: "List counters of notifications and deliveries by user: your own or, as an admin, everyone's.",
    query: tokenQuerySchema,
    response: pageSchema(notificationCountersSchema),
    handle: (caller, { query }) => listCounters(caller, query),
  },
  {
    method: 'get',
    path: '/api/notifications/:id',
    summary: 'Get one of your notifications.',
    response: notificationSchema,
    handle: (caller, request) => getNotification(caller, request.param('id')),
  },
  {
    method: 'post',
    path: '/api/notifications/:id/read',
    summary: 'Mark one of your notifications as read.',
    response: marked,
    handle: (caller, request) => markRead(caller, request.param('id')),
  },
  {
    method: 'post',
    path: '/api/notifications/read',
    summary: 'Mark all your notifications as read.',
    response: marked,
    handle: (caller) => markAllRead(caller),
  },
  {
    method: 'post',
    path: '/api/channels',
    summary: "Add a channel for your notifications. A webhook's secret is shown this once.",
    body: newChannelSchema,
    response: channelSchema.extend({ secret: z.string().optional() }),
    status: 201,
    handle: (caller, { body }) => addChannel(caller, body as NewChannel),
  },
  {
    method: 'get',
    path: '/api/channels',
    summary: 'List your channels, with their counters.',
    response: pageSchema(channelSchema),
    handle: (caller) => listChannels(caller),
  },
  {
    method: 'patch',
    path: '/api/channels/:id',
    summary: "Change a channel's label, or the kinds of notification that it gets.",
    body: channelChangesSchema,
    response: channelSchema,
    handle: (caller, request) => updateChannel(caller, request.param('id'), request.body as ChannelChanges),
  },
  {
    method: 'delete',
    path: '/api/channels/:id',
    summary: 'Remove one of your channels, and cancel what waits for it.',
    response: z.object({ removed: z.literal(true) }),
    handle: (caller, request) => removeChannel(caller, request.param('id')),
  },
  {
    method: 'post',
    path: '/api/channels/:id/test',
    summary: 'Queue a test for one of your channels. Get the notification to see how it went.',
    response: notificationSchema,
    status: 202,
    handle: (caller, request) => testChannel(caller, request.param('id')),
  },
] as const satisfies Route[];

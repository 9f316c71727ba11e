import { z } from 'zod';
import { emailAddress, parseUrl, splitTopic } from './channel-hosts.js';
import { fields } from '../kernel/agents/config-fields.js';

export const channelTypeSchema = z.enum(['webhook', 'slack', 'ntfy', 'email']);
export type ChannelType = z.infer<typeof channelTypeSchema>;

const KINDS = ['agent', 'approval', 'system'] as const;
const kinds = z
  .array(z.enum(KINDS))
  .transform((chosen) => KINDS.filter((kind) => chosen.includes(kind)))
  .describe('The kinds of notification that it gets. With none, it is muted');
const label = z.string().max(200);
const shared = { label: label.optional(), kinds: kinds.default([...KINDS]) };

// These messages must not repeat the URL, which may be a secret.
const url = z
  .string()
  .max(2000)
  .refine((text) => parseUrl(text), 'must be an http or https URL with no user, password, spaces or backslashes');
const topicUrl = url.refine((text) => splitTopic(text), 'must end in a topic, like https://ntfy.sh/<topic>');
const token = z.string().regex(/^[!-~]{1,500}$/, 'must be an access token');

export const newChannelSchema = z.discriminatedUnion(
  'type',
  [
    fields({ type: z.literal('webhook'), url, ...shared }, 'a channel'),
    fields({ type: z.literal('slack'), url, ...shared }, 'a channel'),
    fields({ type: z.literal('ntfy'), url: topicUrl, token: token.optional(), ...shared }, 'a channel'),
    fields({ type: z.literal('email'), address: emailAddress, ...shared }, 'a channel'),
  ],
  'must be a channel whose type is webhook, slack, ntfy or email',
);
export type NewChannel = z.input<typeof newChannelSchema>;

export const channelChangesSchema = fields(
  { label: label.nullable().optional(), kinds: kinds.optional() },
  'an object with label or kinds',
);
export type ChannelChanges = z.input<typeof channelChangesSchema>;

/** Where a channel points, with its secrets. */
export type Target =
  | { type: 'webhook'; url: string; secret: string }
  | { type: 'slack'; url: string }
  | { type: 'ntfy'; url: string; token?: string }
  | { type: 'email'; address: string };

export const deliveryCountsSchema = z.object({
  pending: z.int(),
  delivered: z.int().describe('The other side accepted them'),
  failed: z.int().describe('Refused, or given up on'),
  cancelled: z.int().describe('Resolved before they went out, or their channel was removed or their user disabled'),
  attempts: z.int().describe('Sends begun, whatever came of them'),
});
export type DeliveryCounts = z.infer<typeof deliveryCountsSchema>;

export const channelSchema = z.object({
  id: z.string(),
  type: channelTypeSchema,
  label: z.string().nullable(),
  destination: z.string().describe("An email address, or a URL's origin. The rest of a URL is never shown"),
  kinds: z.array(z.enum(KINDS)),
  failures: z.int().describe('Tries that have failed since the last delivery'),
  error: z.string().nullable().describe('Why the last of them did'),
  retryAt: z.iso.datetime().nullable().describe('Nothing is sent before this'),
  deliveries: deliveryCountsSchema,
  createdAt: z.iso.datetime(),
});
export type Channel = z.infer<typeof channelSchema>;

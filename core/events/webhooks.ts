import { z } from 'zod';
import { foreignId } from '../kernel/base/ids.js';

const kind = z.enum(['github', 'standard'], "must be 'github' or 'standard'");

export const newWebhookSchema = z
  .strictObject({
    kind,
    source: foreignId.optional().describe('The source of its events. Default its kind'),
    secret: z
      .string()
      .regex(/^[ -~]{16,512}$/, 'must be 16 to 512 printable ASCII characters')
      .optional()
      .describe('For a sender that chooses the secret. Default a new one'),
  })
  .refine(
    ({ kind, secret }) => kind !== 'standard' || !secret || z.base64().safeParse(secret.replace(/^whsec_/, '')).success,
    { path: ['secret'], error: 'must be whsec_ and then base64, as the sender shows it' },
  );
export type NewWebhook = z.input<typeof newWebhookSchema>;

const refusalSchema = z.object({
  at: z.iso.datetime(),
  deliveryId: z.string().nullable().describe("The sender's id for the delivery"),
  verified: z.boolean().describe('Its signature was right. If not, anyone who knows the URL may have sent it'),
  code: z.string(),
  message: z.string(),
  reason: z.string().describe('The cause, in plain words'),
  remedy: z.string().describe('How to get the delivery again'),
});
export type Refusal = z.infer<typeof refusalSchema>;

const deliverySchema = z.object({
  at: z.iso.datetime(),
  outcome: z.enum(['accepted', 'duplicate', 'refused']),
  deliveryId: refusalSchema.shape.deliveryId,
  verified: refusalSchema.shape.verified,
  event: z
    .object({ id: z.string(), type: z.string() })
    .nullable()
    .describe('Your event that has its id, if there is one'),
  code: z.string().nullable().describe('Of a refusal'),
  reason: z.string().nullable().describe('Why it made no event, in plain words'),
  remedy: z.string().nullable().describe('How to get a refused delivery that is still missing'),
});
export type WebhookDelivery = z.infer<typeof deliverySchema>;

export const webhookSchema = z.object({
  id: z.string(),
  kind,
  source: z.string(),
  path: z.string().describe('Where on this server the sender posts'),
  url: z.string().nullable().describe('The public URL with the path. Null where no public URL is set'),
  createdAt: z.iso.datetime(),
  deliveries: z.array(deliverySchema).describe('Its last deliveries, newest first'),
  refusals: z
    .array(refusalSchema)
    .describe('The latest deliveries that it refused and that have not arrived since, newest first'),
});
export type Webhook = z.infer<typeof webhookSchema>;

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
  remedy: z.string().describe('How to get the delivery again'),
});
export type Refusal = z.infer<typeof refusalSchema>;

export const webhookSchema = z.object({
  id: z.string(),
  kind,
  source: z.string(),
  path: z.string().describe('Where on this server the sender posts'),
  createdAt: z.iso.datetime(),
  refusals: z
    .array(refusalSchema)
    .describe('The latest deliveries that it refused and that have not arrived since, newest first'),
});
export type Webhook = z.infer<typeof webhookSchema>;

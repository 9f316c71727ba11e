// What a webhook's owner is told about deliveries that it refused.
import type { NewNotification } from '../notifications/notifications.js';
import type { Refusal, Webhook } from './webhooks.js';

/** The limits are separate, so that unsigned requests from a stranger cannot evict the real sender's refusals. */
export const REFUSAL_LIMITS = {
  verified: { kept: 50, recordedPerSecond: 10, hoursBetweenNotifications: 1 },
  unverified: { kept: 10, recordedPerSecond: 1, hoursBetweenNotifications: 24 },
  days: 30,
} as const;

export function limitsFor({ verified }: Pick<Refusal, 'verified'>) {
  return verified ? REFUSAL_LIMITS.verified : REFUSAL_LIMITS.unverified;
}

/** Refusals with one cause, such as a wrong secret, so that its message and remedy are shown once. */
export function groupByCause(refusals: Refusal[]): (Omit<Refusal, 'at' | 'deliveryId'> & { deliveries: Refusal[] })[] {
  const groups = new Map<string, Refusal & { deliveries: Refusal[] }>();
  for (const refusal of refusals) {
    const key = [refusal.verified, refusal.code, refusal.message].join();
    const group = groups.get(key) ?? { ...refusal, deliveries: [] };
    group.deliveries.push(refusal);
    groups.set(key, group);
  }
  return [...groups.values()];
}

/** Such as `2 deliveries`. A full list may have lost older ones. */
export function countRefusals(refusals: Refusal[]): string {
  const isFull = (sort: Refusal) =>
    refusals.filter(({ verified }) => verified === sort.verified).length >= limitsFor(sort).kept;
  return `${refusals.some(isFull) ? 'at least ' : ''}${refusals.length} ${refusals.length === 1 ? 'delivery' : 'deliveries'}`;
}

export const UNVERIFIED_NOTE = 'The signature was not verified, so this may not be from your sender.';

type Sender = Pick<Webhook, 'id' | 'kind' | 'source'>;

/** The same payload would be refused again. */
const PAYLOAD_CODES = new Set(['too_large', 'too_deep', 'invalid_json']);

export function remedyFor({ kind }: Sender, { code }: Pick<Refusal, 'code'>): string {
  const where = kind === 'github' ? `"Recent deliveries" in the webhook's settings on GitHub` : "the sender's log";
  if (PAYLOAD_CODES.has(code))
    return `The same payload would be refused again. Copy it from ${where}, shorten or correct it, and add it with \`longwatch events add\`, with this webhook's source and the delivery's id.`;
  return kind === 'github'
    ? `Fix the cause, then press Redeliver under ${where}. GitHub does not retry, and keeps a delivery for 3 days.`
    : `Fix the cause, then wait for the sender to retry, or send it again from ${where}.`;
}

/** It quotes nothing from an unverified request, because a stranger may have written that. */
export function refusalNotification(hook: Sender, refusal: Omit<Refusal, 'at' | 'remedy'>): NewNotification {
  const { verified, deliveryId, code, message } = refusal;
  const what = verified
    ? `${deliveryId ? `The delivery ${deliveryId}` : 'A delivery'} to ${hook.id} was refused. ${code}: ${message}`
    : `A request to ${hook.id} was refused with ${code}. ${UNVERIFIED_NOTE}`;
  const more = `Further refusals of this sort are not announced for ${limitsFor(refusal).hoursBetweenNotifications} h. To list them:\nnpx longwatch webhooks`;
  return {
    title: `Your ${hook.source} webhook refused a delivery`,
    body: [what, remedyFor(hook, refusal), more].join('\n\n'),
  };
}

import { randomBytes } from 'node:crypto';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import type { Page } from '../../core/kernel/base/pages.js';
import { parseOrThrow } from '../../core/kernel/base/validation.js';
import { remedyFor } from '../../core/events/webhook-refusals.js';
import { newWebhookSchema, type NewWebhook, type Webhook } from '../../core/events/webhooks.js';
import { listRefusals } from '../../store/events/webhook-refusals.js';
import * as store from '../../store/events/webhooks.js';
import type { Caller } from '../kernel/base/backend.js';
import { isId, unknownId } from '../kernel/base/lookups.js';

/** The secret is shown this once. */
export async function createWebhook(
  { backend, user }: Caller,
  body: NewWebhook,
): Promise<Webhook & { secret: string }> {
  const { kind, source = kind, secret = newSecret(kind) } = parseOrThrow(newWebhookSchema, body);
  if ((await store.listWebhooks(backend.db, user.id)).length >= LIMITS.webhooksPerUser) {
    const message = `a user may have ${LIMITS.webhooksPerUser} webhooks. Remove one with \`longwatch webhooks remove\`.`;
    throw new LongwatchError('limit_reached', message);
  }
  const hook = await store.insertWebhook(backend.db, { userId: user.id, kind, source, secret });
  return { ...store.showWebhook(hook), refusals: [], secret };
}

function newSecret(kind: Webhook['kind']): string {
  return kind === 'standard' ? `whsec_${randomBytes(32).toString('base64')}` : randomBytes(32).toString('hex');
}

export async function listWebhooks({ backend, user }: Caller): Promise<Page<Webhook>> {
  const hooks = await store.listWebhooks(backend.db, user.id);
  const ids = hooks.map(({ id }) => id);
  const refused = await listRefusals(backend.db, ids);
  const items = hooks.map((hook) => ({
    ...store.showWebhook(hook),
    refusals: refused
      .filter(({ webhookId }) => webhookId === hook.id)
      .map(({ webhookId: _id, at, ...refusal }) => ({
        at: at.toISOString(),
        ...refusal,
        remedy: remedyFor(hook, refusal),
      })),
  }));
  return { items, next: null };
}

export async function removeWebhook({ backend, user }: Caller, id: string): Promise<{ removed: true }> {
  if (isId(id) && (await store.deleteWebhook(backend.db, user.id, id))) return { removed: true };
  throw unknownId('webhook', id);
}

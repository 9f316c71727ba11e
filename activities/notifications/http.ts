import { httpFailure, type Failure } from '../../core/notifications/channel-failures.js';
import { ntfyBody, slackBody, webhookBody, type Message } from '../../core/notifications/channel-formats.js';
import { splitTopic } from '../../core/notifications/channel-hosts.js';
import type { Target } from '../../core/notifications/channels.js';

type HttpTarget = Exclude<Target, { type: 'email' }>;

export async function post(target: HttpTarget, message: Message, signal: AbortSignal): Promise<Failure | undefined> {
  const { url, body, headers } = await requestFor(target, message);
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'user-agent': 'longwatch', ...headers },
    body,
    // A redirect could lead to a host that is not allowed.
    redirect: 'manual',
    signal,
  });
  await response.body?.cancel().catch(() => {});
  if (response.ok) return undefined;
  return httpFailure(target.type, response.status, response.headers.get('retry-after'), Date.now());
}

async function requestFor(
  target: HttpTarget,
  message: Message,
): Promise<{ url: string; body: string; headers?: Record<string, string> }> {
  if (target.type === 'slack') return { url: target.url, body: slackBody(message) };
  if (target.type === 'ntfy') {
    const { root = '', topic = '' } = splitTopic(target.url) ?? {};
    const headers = target.token ? { authorization: `Bearer ${target.token}` } : undefined;
    return { url: root, body: ntfyBody(message, topic), headers };
  }
  const { Webhook } = await import('standardwebhooks');
  const [body, now] = [webhookBody(message), new Date()];
  const headers = {
    'webhook-id': message.id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(target.secret).sign(message.id, now, body),
  };
  return { url: target.url, body, headers };
}

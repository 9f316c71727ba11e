import { once } from 'node:events';
import { connect } from 'node:net';
import { isRecord } from '../../core/kernel/base/json.js';
import {
  connectionFailure,
  httpFailure,
  smtpFailure,
  type Failure,
} from '../../core/notifications/channel-failures.js';
import {
  emailContent,
  ntfyBody,
  slackBody,
  webhookBody,
  type Message,
} from '../../core/notifications/channel-formats.js';
import { splitTopic } from '../../core/notifications/channel-hosts.js';
import type { Target } from '../../core/notifications/channels.js';
import type { Smtp } from '../../core/notifications/settings.js';
import { abortWith, untilAborted } from '../../core/kernel/base/timeouts.js';

export const SEND_TIMEOUT_MS = 20_000;

interface Route {
  channel: string;
  target: Target;
  smtp: Smtp | undefined;
}

/** Returns undefined if the receiver accepted the message. */
export function send(route: Route, message: Message, stop: AbortSignal): Promise<Failure | undefined> {
  return attempt(stop, (signal) => dispatch(route, message, signal));
}

/** Marks a message as read on the topic's devices, and dismisses it. */
export function clearFromNtfy(target: NtfyTarget, id: string, stop: AbortSignal): Promise<Failure | undefined> {
  const { root = '', topic = '' } = splitTopic(target.url) ?? {};
  const url = `${root.replace(/\/$/, '')}/${topic}/${id}/clear`;
  return attempt(stop, (signal) => request('ntfy', { method: 'PUT', url, headers: ntfyHeaders(target) }, signal));
}

/** It never throws, because a library's error may quote a secret. */
async function attempt(
  stop: AbortSignal,
  work: (signal: AbortSignal) => Promise<Failure | undefined>,
): Promise<Failure | undefined> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), SEND_TIMEOUT_MS);
  const detach = abortWith(stop, limit);
  const sent = await untilAborted(work(limit.signal).catch(connectionFailure), limit.signal);
  clearTimeout(timer);
  detach();
  return sent ? sent.value : { error: `there was no answer within ${SEND_TIMEOUT_MS / 1000} s` };
}

async function dispatch({ channel, target, smtp }: Route, message: Message, signal: AbortSignal) {
  if (target.type !== 'email') return request(target.type, await requestFor(target, message), signal);
  return smtp ? sendEmail(smtp, { channel, to: target.address }, message, signal) : { error: 'email is not set up' };
}

type HttpTarget = Exclude<Target, { type: 'email' }>;
type NtfyTarget = Extract<Target, { type: 'ntfy' }>;
type HttpRequest = { method?: 'PUT'; url: string; body?: string; headers?: Record<string, string> };

async function request(
  type: HttpTarget['type'],
  { method, url, body, headers }: HttpRequest,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  const response = await fetch(url, {
    method: method ?? 'POST',
    headers: { 'content-type': 'application/json', 'user-agent': 'longwatch', ...headers },
    body,
    // A redirect could lead to a host that is not allowed.
    redirect: 'manual',
    signal,
  });
  await response.body?.cancel().catch(() => {});
  if (response.ok) return undefined;
  return httpFailure(type, response.status, response.headers.get('retry-after'), Date.now());
}

function ntfyHeaders({ token }: NtfyTarget): HttpRequest['headers'] {
  return token ? { authorization: `Bearer ${token}` } : undefined;
}

async function requestFor(target: HttpTarget, message: Message): Promise<HttpRequest> {
  if (target.type === 'slack') return { url: target.url, body: slackBody(message) };
  if (target.type === 'ntfy') {
    const { root = '', topic = '' } = splitTopic(target.url) ?? {};
    return { url: root, body: ntfyBody(message, topic), headers: ntfyHeaders(target) };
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

async function sendEmail(
  { from, host, port, tls, auth }: Smtp,
  { channel, to }: { channel: string; to: string },
  message: Message,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  const { createTransport } = await import('nodemailer');
  // We open the socket ourselves so that the signal can close it, because a send must not outlive its lease.
  const connection = connect({ host, port, signal, noDelay: true }).on('error', () => {});
  try {
    await once(connection, 'connect');
    const security = { secure: tls === 'implicit', requireTLS: tls === 'starttls', ignoreTLS: tls === 'none' };
    await createTransport({ connection, host, port, auth, ...security }).sendMail({
      from: { name: 'Longwatch', address: from },
      to: { name: '', address: to },
      messageId: `<${message.id}.${channel}${from.slice(from.indexOf('@'))}>`,
      date: message.createdAt,
      headers: { 'Auto-Submitted': 'auto-generated' },
      ...emailContent(message),
    });
    return undefined;
  } catch (error) {
    if (!isRecord(error) || typeof error.responseCode !== 'number') throw error;
    return smtpFailure(error.responseCode, error.command);
  } finally {
    connection.destroySoon();
  }
}

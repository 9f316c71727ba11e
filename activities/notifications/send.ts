import { connectionFailure, type Failure } from '../../core/notifications/channel-failures.js';
import type { Message } from '../../core/notifications/channel-formats.js';
import type { Target } from '../../core/notifications/channels.js';
import type { Smtp } from '../../core/notifications/settings.js';
import { abortWith, untilAborted } from '../../core/kernel/base/timeouts.js';
import { sendEmail } from './email.js';
import { post } from './http.js';

export const SEND_TIMEOUT_MS = 20_000;

interface Route {
  channel: string;
  target: Target;
  smtp: Smtp | undefined;
}

/** Returns undefined if the receiver accepted the message. It never throws, because a library's error may quote a secret. */
export async function send(route: Route, message: Message, stop: AbortSignal): Promise<Failure | undefined> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), SEND_TIMEOUT_MS);
  const detach = abortWith(stop, limit);
  const sent = await untilAborted(dispatch(route, message, limit.signal).catch(connectionFailure), limit.signal);
  clearTimeout(timer);
  detach();
  return sent ? sent.value : { error: `there was no answer within ${SEND_TIMEOUT_MS / 1000} s` };
}

async function dispatch({ channel, target, smtp }: Route, message: Message, signal: AbortSignal) {
  if (target.type !== 'email') return post(target, message, signal);
  return smtp ? sendEmail(smtp, { channel, to: target.address }, message, signal) : { error: 'email is not set up' };
}

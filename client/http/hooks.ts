import { createHmac, timingSafeEqual } from 'node:crypto';
import type { HonoRequest } from 'hono';
import { LongwatchError } from '../../core/errors.js';
import type { NewEvent, Receipt } from '../../core/events.js';
import { foreignId } from '../../core/ids.js';
import { isRecord } from '../../core/json.js';
import { findWebhook, type WebhookRow } from '../../store/webhooks.js';
import type { Backend } from '../backend.js';
import { addEvents } from '../events.js';
import { parseJson, readBytes } from './body.js';
import type { RateLimits } from './rate-limits.js';

const TOLERANCE_SECONDS = 300;

type Read = (hook: WebhookRow, request: HonoRequest, body: Buffer) => Omit<NewEvent, 'source'>;

/** Makes a signed request an event of the webhook's owner. The signature is checked on the bytes, before they are parsed. */
export async function receiveHook(
  backend: Backend,
  id: string,
  request: HonoRequest,
  limits: RateLimits,
): Promise<Receipt> {
  const body = await readBytes(request);
  const hook = foreignId.safeParse(id).success ? await findWebhook(backend.db, id) : undefined;
  if (!hook)
    throw new LongwatchError(
      'unknown_webhook',
      'there is no webhook at this address. `longwatch webhooks` lists yours.',
    );
  const event = (hook.kind === 'github' ? readGitHub : readStandard)(hook, request, body);
  limits.admit('webhook', id);
  return addEvents({ backend, user: { id: hook.userId } }, { ...event, source: hook.source });
}

function header(request: HonoRequest, ...names: string[]): string {
  const value = names.map((name) => request.header(name)).find(Boolean);
  if (value) return value;
  throw new LongwatchError(
    'unauthorized',
    `the request has no ${names[0]} header. Give the sender the webhook's secret.`,
  );
}

function checkSignature(given: string[], wanted: string): void {
  const expected = Buffer.from(wanted);
  if (
    given
      .map((each) => Buffer.from(each))
      .some((each) => each.length === expected.length && timingSafeEqual(each, expected))
  )
    return;
  throw new LongwatchError(
    'unauthorized',
    "the signature does not match. Check that the sender has the webhook's secret.",
  );
}

const readGitHub: Read = ({ secret }, request, body) => {
  const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  checkSignature([header(request, 'X-Hub-Signature-256').toLowerCase()], signature);
  // A form is GitHub's default. Some senders call plain JSON one too.
  const form =
    body.subarray(0, 8).toString() === 'payload=' ? new URLSearchParams(body.toString()).get('payload') : null;
  const payload = parseJson(form === null ? body : Buffer.from(form));
  const action = isRecord(payload) && typeof payload.action === 'string' ? `.${payload.action}` : '';
  return { id: header(request, 'X-GitHub-Delivery'), type: header(request, 'X-GitHub-Event') + action, payload };
};

const readStandard: Read = ({ secret }, request, body) => {
  const field = (name: string) => header(request, `webhook-${name}`, `svix-${name}`);
  const [id, timestamp] = [field('id'), field('timestamp')];
  const key = Buffer.from(secret.replace(/^whsec_/, ''), 'base64');
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.`).update(body).digest('base64');
  checkSignature(field('signature').split(' '), `v1,${signature}`);
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS))
    throw new LongwatchError(
      'unauthorized',
      'webhook-timestamp is more than five minutes from now. Check both clocks, and sign it again.',
    );
  const payload = parseJson(body);
  return { id, type: foreignId.safeParse(isRecord(payload) && payload.type).data ?? 'event', payload };
};

import { z } from 'zod';
import { tryOr } from '../kernel/base/errors.js';
import { domainPattern, emailAddress, hostPattern, parseUrl, type Allowed } from './channel-hosts.js';
import { fields, configError } from '../kernel/agents/config-fields.js';
import type { AgentsConfig } from '../kernel/agents/definitions.js';
import { duration, toMs, type Duration } from '../kernel/base/durations.js';
import type { Env } from '../kernel/turns/models.js';

export const NOTIFY = 'notify';

export interface NotificationSettings {
  /**
   * The address at which people reach Longwatch. Without one, a notification has no link to its approval.
   * @default `LONGWATCH_PUBLIC_URL`
   */
  publicUrl?: string;
  /**
   * The hosts that users other than admins may point a channel at, such as `'hooks.slack.com'` or `'*.example.com'`.
   * @default none
   */
  allowedHosts?: string[];
  /** How to send email. @default no email channels */
  email?: {
    /** The sender's address. */
    from: string;
    /** The mail server: `smtp://user:password@host:587` or `smtps://…`. @default `LONGWATCH_SMTP_URL` */
    smtpUrl?: string;
    /** With true, `smtp://` must use STARTTLS. With false, it never does. @default true, except on loopback */
    startTls?: boolean;
    /** The domains at which users other than admins may get email. `'*'` is any. @default none */
    allowedDomains?: string[];
  };
  /** Once a delivery has waited this long, the next failure of its channel ends it. @default '24h' */
  giveUpAfter?: Duration;
  /** How many times a job and its sub-agents together may call `notify`. @default 20 */
  maxPerJob?: number;
}

export const notificationSettingsSchema = fields(
  {
    publicUrl: z.string().optional(),
    allowedHosts: z.array(hostPattern, "must be a list such as ['hooks.slack.com']").optional(),
    email: fields(
      {
        from: emailAddress,
        smtpUrl: z.string().optional(),
        startTls: z.boolean().optional(),
        allowedDomains: z.array(domainPattern, "must be a list such as ['example.com']").optional(),
      },
      "an object such as { from: 'agents@example.com' }",
    ).optional(),
    giveUpAfter: duration('1s', '30d').optional(),
    maxPerJob: z.int().min(1).max(200).optional(),
  },
  "an object such as { allowedHosts: ['hooks.slack.com'] }",
);

export interface Smtp {
  from: string;
  host: string;
  port: number;
  tls: 'implicit' | 'starttls' | 'none';
  auth?: { user: string; pass: string };
}

/** The settings that workers publish. They hold no secret. */
export interface PublishedSettings extends Allowed {
  publicUrl: string | null;
}

export interface ReadyNotifications {
  published: PublishedSettings;
  smtp: Smtp | undefined;
  giveUpMs: number;
  maxPerJob: number;
}

export function prepareNotifications({ notifications = {} }: AgentsConfig, env: Env): ReadyNotifications {
  const { allowedHosts = [], email, giveUpAfter = '24h', maxPerJob = 20 } = notifications;
  return {
    published: {
      publicUrl: preparePublicUrl(notifications, env),
      hosts: allowedHosts,
      emailDomains: email ? (email.allowedDomains ?? []) : null,
    },
    smtp: email && prepareSmtp(email, env),
    giveUpMs: toMs(giveUpAfter),
    maxPerJob,
  };
}

function preparePublicUrl({ publicUrl }: NotificationSettings, env: Env): string | null {
  const given = publicUrl || env.LONGWATCH_PUBLIC_URL;
  if (!given) return null;
  const href = parseUrl(given)?.href;
  if (href && href.length <= 500 && !/[?#|]/.test(href)) return href.replace(/\/+$/, '');
  const where = publicUrl ? 'notifications.publicUrl' : 'LONGWATCH_PUBLIC_URL';
  throw configError(where, 'must be a URL such as https://agents.example.com, with no user or query.');
}

function prepareSmtp({ from, smtpUrl, startTls }: NonNullable<NotificationSettings['email']>, env: Env): Smtp {
  const given = smtpUrl || env.LONGWATCH_SMTP_URL;
  const form = 'smtp://user:password@host:587 or smtps://…, with special characters percent-encoded';
  if (!given)
    throw configError('notifications.email.smtpUrl', `is missing. Set it, or LONGWATCH_SMTP_URL, to ${form}.`);
  const server = tryOr(() => parseSmtpUrl(given), undefined);
  if (!server) throw configError(smtpUrl ? 'notifications.email.smtpUrl' : 'LONGWATCH_SMTP_URL', `must be ${form}.`);

  const { isSecure, ...rest } = server;
  const isLoopback = ['localhost', '127.0.0.1', '::1'].includes(server.host);
  return { from, ...rest, tls: isSecure ? 'implicit' : (startTls ?? !isLoopback) ? 'starttls' : 'none' };
}

function parseSmtpUrl(text: string) {
  if (!/^smtps?:\/\/[^/?#]+\/?$/.test(text)) return undefined;
  const { protocol, hostname, port, username, password } = new URL(text);
  const isSecure = protocol === 'smtps:';
  const auth = username ? { user: decodeURIComponent(username), pass: decodeURIComponent(password) } : undefined;
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (isSecure ? 465 : 587)), isSecure, auth };
}

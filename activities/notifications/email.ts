import { once } from 'node:events';
import { connect } from 'node:net';
import { smtpFailure, type Failure } from '../../core/notifications/channel-failures.js';
import { emailContent, type Message } from '../../core/notifications/channel-formats.js';
import { isRecord } from '../../core/kernel/base/json.js';
import type { Smtp } from '../../core/notifications/settings.js';

export async function sendEmail(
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

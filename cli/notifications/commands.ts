import type { Command } from 'commander';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import type { Delivery, Notification } from '../../core/notifications/notifications.js';
import { visible } from '../../core/kernel/base/text.js';
import { Api } from '../kernel/base/api.js';
import { addChannelCommands, COUNT_HEADINGS, countCells } from './channels.js';
import { moreHint, paged, type PageFlags } from '../kernel/base/flags.js';
import { paint, quoted, report, table, type Flags } from '../kernel/base/output.js';
import { utcTime } from '../kernel/jobs/views.js';

export function addNotificationCommands(program: Command): void {
  const notifications = program.command('notifications').description('read your notifications');
  paged(notifications.command('list', { isDefault: true }))
    .description('list your notifications, and how their deliveries stand')
    .option('--unread', 'only those that you have not marked as read')
    .action(list);
  notifications
    .command('read')
    .description('mark a notification as read')
    .argument('[notification]')
    .option('--all', 'mark all of them')
    .action(markRead);
  paged(notifications.command('counters'))
    .description("show counters by user; an admin sees everyone's")
    .option('--user <user>')
    .action(showCounters);

  addChannelCommands(program.command('channels').description('choose where your notifications go'));
}

async function list(flags: PageFlags & { unread?: boolean }): Promise<void> {
  const page = await new Api(flags).page('/notifications', flags, { query: { unread: flags.unread } });
  report(flags, page, () => {
    if (page.items.length === 0) return flags.unread ? 'Nothing is unread.' : 'No notifications.';
    return page.items.map(formatNotification).join('\n\n') + moreHint(page.next);
  });
}

export function formatNotification(notification: Notification): string {
  const { id, kind, agent, title, body, approval, link, createdAt, readAt, deliveries } = notification;
  const what = approval ? `approval, ${approval.status}` : kind === 'agent' ? `from ${agent}` : kind;
  const isSettled = approval !== null && approval.status !== 'pending';
  return [
    `${paint('bold', id)}  ${utcTime(createdAt)}  ${visible(what)}${readAt ? '' : '  unread'}`,
    `    ${paint('bold', visible(title))}`,
    ...(isSettled ? [] : [body, link]).flatMap((text) => (text ? [`    ${quoted(text)}`] : [])),
    ...deliveries.map((delivery) => paint('dim', `  ${formatDelivery(delivery)}`)),
  ].join('\n');
}

function formatDelivery({ type, channel, status, error, retryAt }: Delivery): string {
  return `${type} ${channel}: ${status}${error ? ` (${error})` : ''}${retryAt ? `; next try ${utcTime(retryAt)}` : ''}`;
}

async function markRead(id: string | undefined, flags: Flags & { all?: boolean }): Promise<void> {
  if ((id === undefined) === !flags.all)
    throw new LongwatchError('invalid_request', "give either a notification's id or --all.");
  const api = new Api(flags);
  const result = await (id === undefined
    ? api.post('/notifications/read')
    : api.post('/notifications/:id/read', { params: { id } }));
  report(flags, result, () => `Marked ${result.marked} as read.`);
}

async function showCounters(flags: PageFlags & { user?: string }): Promise<void> {
  const page = await new Api(flags).page('/notifications/counters', flags, { query: { user: flags.user } });
  const rows = page.items.map(({ user, notifications, unread, channels, failingChannels, deliveries }) => [
    ...[user, notifications, unread, channels, failingChannels].map(String),
    ...countCells(deliveries),
  ]);
  const heading = ['USER', 'NOTIFICATIONS', 'UNREAD', 'CHANNELS', 'FAILING', ...COUNT_HEADINGS];
  report(flags, page, () => (rows.length > 0 ? table(heading, rows) + moreHint(page.next) : 'No such user.'));
}

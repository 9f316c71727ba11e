import { ADMIN } from '../../core/kernel/base/ids.js';
import { withoutErrorCode } from '../../core/notifications/causes.js';
import { channelBackoffMs, NOT_ALLOWED, type Failure } from '../../core/notifications/channel-failures.js';
import { isAllowed } from '../../core/notifications/channel-hosts.js';
import { withoutCommands } from '../../core/notifications/commands.js';
import { approvalLink } from '../../core/notifications/notifications.js';
import * as outbox from '../../store/notifications/outbox.js';
import type { BaseServices } from '../kernel/base/services.js';
import { send } from './send.js';
import { transact } from '../../store/kernel/base/transactions.js';

/** Attempts the next delivery of a leased channel, records the outcome, and releases the lease. */
export async function deliverNext(
  { db, config, log }: BaseServices,
  lease: outbox.Lease,
  stop: AbortSignal,
): Promise<void> {
  const { published, smtp, giveUpMs } = config.notifications;
  const { target, channelId: channel } = lease;
  const releaseLease = async () => {
    await outbox.release(db, lease);
  };
  await outbox.cancelStale(db, lease);
  const next = await outbox.findNext(db, lease);
  if (!next || !target) return releaseLease();

  const fail = (failure: Failure) => {
    if (lease.failures === 0 || failure.refused) log.warn({ channel }, `a delivery failed: ${failure.error}`);
    const backOffMs = channelBackoffMs(lease.failures + 1, failure, Math.random());
    return transact(db, (sql) => outbox.recordFailure(sql, lease, next, { ...failure, backOffMs, giveUpMs }));
  };
  if (!isAllowed(published, lease.role, target)) return fail(NOT_ALLOWED);
  if (!(await outbox.beginAttempt(db, lease, next.id))) return releaseLease();

  // Most people do not have the CLI. An agent's own text, and what a webhook hands to a program, stay as they are.
  const keepsCommands = lease.role === ADMIN || next.kind === 'agent' || target.type === 'webhook';
  const body = keepsCommands ? next.body : withoutCommands(withoutErrorCode(next.body), false);
  const message = { ...next, body, link: approvalLink(published.publicUrl, next.approvalId) };
  const failure = await send({ channel, target, smtp }, message, stop);
  if (!failure) await transact(db, (sql) => outbox.recordDelivery(sql, lease, next));
  else if (stop.aborted) await releaseLease();
  else await fail(failure);
}

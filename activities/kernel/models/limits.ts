import { newId } from '../../../core/kernel/base/ids.js';
import { dropSlotRequest, isSlotGranted, renewSlotRequest } from '../../../store/kernel/turns/model-slots.js';
import type { BaseServices } from '../base/services.js';

interface Caller {
  model: string | null;
  limit: number;
  userId: string;
  signal: AbortSignal;
}

/** Runs `call` when the model has a free slot, counting every worker's calls. Undefined if `signal` aborts first. */
export async function withinModelLimit<T>(
  { db, changes, config, log }: BaseServices,
  { model, limit, userId, signal }: Caller,
  call: () => Promise<T>,
): Promise<T | undefined> {
  const request = { id: newId('tkt'), queue: `${config.name} ${model}`, limit, userId, leaseMs: config.heartbeatMs };
  let isGranted = false;
  // An outage only delays the call: the next renewal joins the queue again.
  const renew = () => renewSlotRequest(db, request, isGranted).catch(() => {});
  let lastRenewal = renew();
  const renewing = setInterval(() => void (lastRenewal = lastRenewal.then(renew)), request.leaseMs / 4);
  try {
    await lastRenewal;
    const look = async () => (await isSlotGranted(db, request.id).catch(() => false)) || undefined;
    isGranted = (await changes.poll(request.id, signal, look)) ?? false;
    return isGranted ? await call() : undefined;
  } finally {
    clearInterval(renewing);
    await lastRenewal;
    await dropSlotRequest(db, request).catch((err: unknown) =>
      log.debug({ err }, 'a model slot could not be released, and is freed when its lease expires'),
    );
  }
}

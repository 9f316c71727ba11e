import { newId } from '../../../core/kernel/base/ids.js';
import { dropTicket, isTicketCalled, keepTicket } from '../../../store/kernel/turns/model-slots.js';
import type { Basics } from '../base/basics.js';

interface Asking {
  model: string | null;
  limit: number;
  userId: string;
  signal: AbortSignal;
}

/** Runs `call` when the model has room for it, counting every worker's calls. Undefined if `signal` aborts first. */
export async function withinModelLimit<T>(
  { db, changes, config, log }: Basics,
  { model, limit, userId, signal }: Asking,
  call: () => Promise<T>,
): Promise<T | undefined> {
  const ticket = { id: newId('tkt'), line: `${config.name} ${model}`, limit, userId, leaseMs: config.heartbeatMs };
  let isCalled = false;
  // An outage only delays the call: the next renewal joins the line again.
  const keep = () => keepTicket(db, ticket, isCalled).catch(() => {});
  let keeping = keep();
  const renewing = setInterval(() => void (keeping = keeping.then(keep)), ticket.leaseMs / 4);
  try {
    await keeping;
    const look = async () => (await isTicketCalled(db, ticket.id).catch(() => false)) || undefined;
    isCalled = (await changes.until(ticket.id, signal, look)) ?? false;
    return isCalled ? await call() : undefined;
  } finally {
    clearInterval(renewing);
    await keeping;
    await dropTicket(db, ticket).catch((err: unknown) => log.debug({ err }, 'a ticket is left to run out'));
  }
}

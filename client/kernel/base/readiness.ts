import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { within } from '../../../core/kernel/base/timeouts.js';
import { unreachable } from '../../../store/kernel/base/database.js';
import { refuseIfJustRestored } from '../../../store/kernel/base/origin.js';
import { checkTemporal, temporalUnreachable, type Backend } from './backend.js';
import { requireAnyNamespace } from './namespaces.js';

export const PROBE_MS = 3000;

/**
 * The check throws unless Postgres and Temporal answer in time, and are safe to use. Concurrent calls share one probe,
 * because /readyz is public.
 */
export function readinessCheck(backend: Backend): () => Promise<unknown> {
  let running: Promise<unknown> | undefined;
  const askPostgres = (ask: () => Promise<void>) =>
    within(PROBE_MS, ask).catch((cause: unknown) => {
      throw cause instanceof LongwatchError ? cause : unreachable(backend.db, cause);
    });
  const probe = async () => {
    const [, namespaceId] = await Promise.all([
      askPostgres(() => refuseIfJustRestored(backend.db)),
      within(PROBE_MS, () => checkTemporal(backend)).catch((cause: unknown) => {
        throw cause instanceof LongwatchError ? cause : temporalUnreachable(backend.settings, cause);
      }),
    ]);
    await askPostgres(() => requireAnyNamespace(backend.db, backend, namespaceId));
  };
  return () => (running ??= probe().finally(() => (running = undefined)));
}

import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { within } from '../../../core/kernel/base/timeouts.js';
import { unreachable } from '../../../store/kernel/base/database.js';
import { checkTemporal, temporalUnreachable, type Backend } from './backend.js';

export const PROBE_MS = 3000;

/** The check throws unless Postgres and Temporal answer in time. Concurrent calls share one probe: /readyz is public. */
export function readinessCheck(backend: Backend): () => Promise<unknown> {
  let running: Promise<unknown> | undefined;
  const probe = () =>
    Promise.all([
      within(PROBE_MS, () => backend.db`select 1`).catch((cause: unknown) => {
        throw unreachable(backend.db, cause);
      }),
      within(PROBE_MS, () => checkTemporal(backend)).catch((cause: unknown) => {
        throw cause instanceof LongwatchError ? cause : temporalUnreachable(backend.settings, cause);
      }),
    ]);
  return () => (running ??= probe().finally(() => (running = undefined)));
}

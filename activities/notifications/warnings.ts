import { warningText, type Warning } from '../../core/kernel/base/warnings.js';
import { notifyOfWarnings } from '../../store/notifications/warnings.js';
import type { BaseServices } from '../kernel/base/services.js';

/**
 * Writes the current warnings to the worker's log and notifies the admins. Call it with none too, which resolves earlier
 * ones. It never throws: a warning must not stop any work.
 */
export async function reportWarnings(
  { db, config, log }: BaseServices,
  agent: string,
  subject: 'skills' | 'MCP tools',
  warnings: Warning[],
): Promise<void> {
  for (const warning of warnings) log.warn({ agent }, warningText(warning));
  await notifyOfWarnings(db, { taskQueue: config.name, agent }, subject, warnings).catch((err: unknown) =>
    log.warn({ err, agent }, 'the admins could not be notified of these warnings'),
  );
}

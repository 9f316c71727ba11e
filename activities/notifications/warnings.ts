import { warningText, type Warning } from '../../core/kernel/base/warnings.js';
import { notifyOfWarnings } from '../../store/notifications/notifications.js';
import type { BaseServices } from '../kernel/base/services.js';

/** Writes warnings to the worker's log and notifies the admins. It never throws: a warning must not stop any work. */
export async function reportWarnings(
  { db, config, log }: BaseServices,
  agent: string,
  subject: 'skills' | 'MCP tools',
  warnings: Warning[],
): Promise<void> {
  if (warnings.length === 0) return;
  for (const warning of warnings) log.warn({ agent }, warningText(warning));
  const title = `Some ${subject} of ${agent} did not load as they are`;
  await notifyOfWarnings(db, { taskQueue: config.name, agent }, title, warnings).catch((err: unknown) =>
    log.warn({ err, agent }, 'the admins could not be notified of these warnings'),
  );
}

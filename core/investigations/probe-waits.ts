import { toMs } from '../kernel/base/durations.js';
import { messageOf } from '../kernel/base/errors.js';
import { shorten } from '../kernel/base/text.js';
import { describeIssues } from '../kernel/base/validation.js';
import type { Action } from './definitions.js';
import type { ReadyPlaybook } from './playbooks.js';
import { wait as waitSchema } from './schema.js';
import { InvestigationError } from './state.js';

/** How long to wait before the probe of the action `name`. The playbook may give a function of its settings. */
export function probeWaitMs({ settings }: ReadyPlaybook, name: string, { wait = '0s' }: NonNullable<Action['active']>) {
  if (typeof wait !== 'function') return toMs(wait);
  try {
    const given: unknown = wait({ settings });
    if (given instanceof Promise) given.catch(() => {});
    const parsed = waitSchema.safeParse(given);
    if (!parsed.success) throw new Error(`what it gives ${describeIssues(parsed.error)}`);
    return toMs(parsed.data);
  } catch (error) {
    throw new InvestigationError('planning_failed', `the wait of ${name} failed (${shorten(messageOf(error), 600)})`);
  }
}

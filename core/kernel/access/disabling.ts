import { LongwatchError } from '../base/errors.js';
import type { JobError } from '../jobs/jobs.js';

/** A disabled user's live jobs fail, and are not cancelled, so that they can be retried. A trigger has the same text. */
export const USER_DISABLED: JobError = {
  code: 'user_disabled',
  message: 'an admin disabled its user. Retry the job once they are enabled.',
};

export function userDisabled(id: string): LongwatchError {
  return new LongwatchError('user_disabled', `the user ${id} is disabled. Ask an admin to enable them.`);
}

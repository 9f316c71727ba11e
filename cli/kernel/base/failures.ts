import { CommanderError } from 'commander';
import { invalidRequest, LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';
import { redactorFor } from '../../../core/kernel/base/redaction.js';

export function toLongwatchError(error: unknown): LongwatchError {
  if (error instanceof LongwatchError) return error;
  if (!(error instanceof CommanderError)) {
    const what = redactorFor(process.env).text(messageOf(error));
    return new LongwatchError('internal_error', `${what}. Set LONGWATCH_LOG_LEVEL=debug to see where.`);
  }
  const what = error.message.replace(/^error: |\.$/g, '').replaceAll('\n', ' ');
  return invalidRequest(`${what}. Add --help to see the usage.`);
}

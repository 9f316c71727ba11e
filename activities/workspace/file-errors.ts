import { codeOf, messageOf } from '../../core/kernel/base/errors.js';
import { shorten } from '../../core/kernel/base/text.js';

/** The system errors that concern one file. Any other error, such as a lost connection, concerns the whole instance. */
const FILE_ERRORS = new Set<unknown>([
  'EACCES',
  'EPERM',
  'ENOENT',
  'EEXIST',
  'ENOTDIR',
  'EISDIR',
  'ELOOP',
  'ENOTEMPTY',
  'ENAMETOOLONG',
  'EINVAL',
  'EILSEQ',
  'ENXIO',
  'ENOSPC',
  'EDQUOT',
  'EFBIG',
  'EROFS',
  'EBUSY',
  'EIO',
  'EMFILE',
]);

/** Describes a problem with one file. Throws any other error again. */
export function fileProblem(error: unknown): string {
  if (!FILE_ERRORS.has(codeOf(error))) throw error;
  return reasonOf(error);
}

/** Describes an error for the model. A system error's message is left out, because it has a path on the worker. */
export function reasonOf(error: unknown): string {
  const code = codeOf(error);
  return code === 'EACCES'
    ? 'permission denied'
    : typeof code === 'string'
      ? code
      : shorten(messageOf(error), 500).toWellFormed();
}

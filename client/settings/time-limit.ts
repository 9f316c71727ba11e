import { runInNewContext } from 'node:vm';
import { codeOf } from '../../core/kernel/base/errors.js';

const CHECK_MS = 2000;

/** Undefined if the check takes too long. No timer can interrupt a refinement's loop or a regular expression, but `vm` can. */
export function checkInTime<T extends object>(check: () => T): T | undefined {
  try {
    return runInNewContext('check()', { check }, { timeout: CHECK_MS }) as T;
  } catch (error) {
    if (codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  }
}

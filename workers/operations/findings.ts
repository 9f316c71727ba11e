import { LongwatchError, messageOf } from '../../core/kernel/base/errors.js';

/** How long one question to a server may take. */
export const PATIENCE_MS = 5000;

export interface Finding {
  check: string;
  status: 'ok' | 'warning' | 'failure' | 'skipped';
  /** A warning and a failure have a code and a remedy. */
  code: string | null;
  message: string;
  remedy: string | null;
}

export type Verdict = Omit<Finding, 'check'>;

export const ok = (message: string): Verdict => ({ status: 'ok', code: null, message, remedy: null });
export const skipped = (message: string): Verdict => ({ ...ok(message), status: 'skipped' });
export const warning = (code: string, message: string, remedy: string): Verdict => ({
  status: 'warning',
  code,
  message,
  remedy,
});
export const failure = (...said: Parameters<typeof warning>): Verdict => ({ ...warning(...said), status: 'failure' });

/** Runs one check. What it throws is a finding too. */
export async function examine(
  check: string,
  look: () => Verdict | Verdict[] | Promise<Verdict | Verdict[]>,
): Promise<Finding[]> {
  const verdicts = await (async () => look())().catch(failureOf);
  return [verdicts].flat().map((verdict) => ({ check, ...verdict }));
}

/** Our errors end in their remedy. */
function failureOf(error: unknown): Verdict {
  if (!(error instanceof LongwatchError))
    return failure('check_failed', `this could not be checked (${messageOf(error)}).`, 'Mend that, and look again.');
  const [, what = error.message, remedy = 'Correct that.'] = /^(.*\.) ([A-Z].*)$/s.exec(error.message) ?? [];
  return failure(error.code, what, remedy);
}

export function hasFailed(findings: Finding[]): boolean {
  return findings.some(({ status }) => status === 'failure');
}

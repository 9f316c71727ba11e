import { LongwatchError, messageOf } from '../../core/kernel/base/errors.js';

/** The timeout for one request to a server. */
export const TIMEOUT_MS = 5000;

export interface Finding {
  check: string;
  status: 'ok' | 'warning' | 'failure' | 'skipped';
  /** A warning and a failure have a code and a remedy. */
  code: string | null;
  message: string;
  remedy: string | null;
}

export type CheckResult = Omit<Finding, 'check'>;
export type CheckResults = CheckResult | CheckResult[];

export const ok = (message: string): CheckResult => ({ status: 'ok', code: null, message, remedy: null });
export const skipped = (message: string): CheckResult => ({ ...ok(message), status: 'skipped' });
export function warning(code: string, message: string, remedy: string): CheckResult {
  return { status: 'warning', code, message, remedy };
}
export const failure: typeof warning = (...args) => ({ ...warning(...args), status: 'failure' });

/** Runs one check of `longwatch doctor`. An error that it throws becomes a failure. */
export async function runCheck(check: string, run: () => CheckResults | Promise<CheckResults>): Promise<Finding[]> {
  const results = await (async () => run())().catch(failureOf);
  return [results].flat().map((result) => ({ check, ...result }));
}

/** The last sentence of a LongwatchError's message is its remedy. */
function failureOf(error: unknown): CheckResult {
  if (!(error instanceof LongwatchError))
    return failure('check_failed', `this could not be checked (${messageOf(error)}).`, 'Fix that and retry.');
  const [, what = error.message, remedy = 'Correct that.'] = /^(.*\.) ([A-Z].*)$/s.exec(error.message) ?? [];
  return failure(error.code, what, remedy);
}

export function hasFailed(findings: Finding[]): boolean {
  return findings.some(({ status }) => status === 'failure');
}

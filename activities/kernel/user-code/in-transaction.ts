// Some of the user's functions run under a job's lock: a playbook's, and the schema that checks an approver's edit. A crash
// would roll back a count made there. So the transaction is abandoned, the try is committed, and the transaction runs again.
import { cancellationSignal } from '@temporalio/activity';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { closeTries, openTry } from '../../../store/kernel/user-code/tries.js';
import { workerBusyError } from '../base/concurrency.js';
import type { Services } from '../base/services.js';
import { isRunningFor } from './isolation.js';
import { jobCode, runUserCode, valueOf } from './run.js';

type JobWork<T> = (sql: Sql, job: JobRow) => Promise<T>;

class UncountedTry extends Error {
  constructor(readonly codeName: string) {
    super(`${codeName} must be called inside withCurrentJob`);
  }
}

/** The transactions whose try has been counted, with the reason if the function may not run. */
const counted = new WeakMap<Sql, Error | undefined>();

/** Call it in `withCurrentJob`, before calling the user's code, and do not catch. Returns an error if the code is blocked. */
export function admitUserCode(sql: Sql, name: string): Error | undefined {
  if (!counted.has(sql)) throw new UncountedTry(name);
  return counted.get(sql);
}

/** Runs `work` with `inTransaction`, and again as a counted try if it turns out to call `admitUserCode`. */
export async function allowingUserCode<T>(
  services: Services,
  work: JobWork<T>,
  inTransaction: <R>(work: JobWork<R>) => Promise<R>,
): Promise<T> {
  let name: string;
  try {
    return await inTransaction(work);
  } catch (error) {
    if (!(error instanceof UncountedTry)) throw error;
    name = error.codeName;
  }
  const code = await inTransaction(async (sql, job) => {
    await openTry(sql, job, name);
    return jobCode(job, name);
  });
  const runAgain = (block?: Error) =>
    inTransaction(async (sql, job) => {
      counted.set(sql, block);
      await closeTries(sql, job, name);
      return work(sql, job);
    });
  // A call that runs alone is authorized during its turn, and must not wait for itself.
  const options = {
    timeoutMs: null,
    isHurried: true,
    stop: cancellationSignal(),
    skipsWait: isRunningFor(code.jobId ?? ''),
  };
  const outcome = await runUserCode(services, code, options, () => runAgain());
  if (outcome.status === 'stopped') throw workerBusyError();
  return outcome.status === 'blocked' ? runAgain(outcome.error) : valueOf(outcome);
}

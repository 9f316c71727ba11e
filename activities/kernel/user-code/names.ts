// Names a function of the user's, also from a process's handlers for `exit` and `uncaughtException`.
import { asyncLocalStorage, type Context } from '@temporalio/activity';

/** One use of a function of the user's. */
export interface UserCode {
  agent: string;
  /** Where it is in the agent, such as `hasWork` or `tools.refund.preview`. */
  name: string;
  /** The job, call or user that it runs for. It must be the same in each try. */
  subject: string;
  /** How many earlier tries were counted, and never ended. */
  lost: number;
  jobId?: string;
  userId?: string;
}

export function pathOf({ agent, name }: UserCode): string {
  return `agents.${agent}.${name}`;
}

const codeByContext = new WeakMap<Context, UserCode>();

/**
 * Runs `work` so that it, and every timer or socket that it makes, can be traced to `code`. Each call gets a copy of the
 * activity's context, because before Node 24 a second AsyncLocalStorage would slow every promise.
 */
export function runAs<T>(code: UserCode, work: () => T): T {
  const activity = asyncLocalStorage.getStore();
  if (!activity) return work();
  const context = Object.create(activity) as Context;
  codeByContext.set(context, code);
  return asyncLocalStorage.run(context, work);
}

/** The function that made the running callback, timer or socket. It may have returned. */
export function currentUserCode(): UserCode | undefined {
  const context = asyncLocalStorage.getStore();
  return context && codeByContext.get(context);
}

let isCrashing = false;
let origin: UserCode | undefined;

/** Says that the process is stopping because of an uncaught exception. Tries that the stop cuts off then count as lost. */
export function noteCrash(): void {
  isCrashing = true;
  origin ??= currentUserCode();
}

/** The function that the uncaught exception came from, if that is known. */
export function crashOrigin(): UserCode | undefined {
  return origin;
}

export function hasCrashed(): boolean {
  return isCrashing;
}

/** Whether the process is stopping because of an uncaught exception that may have come from this function. */
export function mayHaveCrashed(code: UserCode): boolean {
  return isCrashing && (!origin || pathOf(origin) === pathOf(code));
}

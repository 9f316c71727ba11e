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

/** Uses the SDK's own AsyncLocalStorage, because before Node 24 a second one would slow every promise. */
const lastStarted = new WeakMap<Context, UserCode>();

export function noteStart(code: UserCode): void {
  const activity = asyncLocalStorage.getStore();
  if (activity) lastStarted.set(activity, code);
}

/** The last function started by the activity that made the running callback, timer or socket. It may have returned. */
export function currentUserCode(): UserCode | undefined {
  const activity = asyncLocalStorage.getStore();
  return activity && lastStarted.get(activity);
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

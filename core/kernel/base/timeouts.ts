/** How long running calls get to finish when a process is stopped. */
export const GRACE_MS = 20_000;

/** Settles as `work` does, or with undefined once `signal` aborts. Work that ignores the signal is left running. */
export async function untilAborted<T>(work: PromiseLike<T>, signal: AbortSignal): Promise<{ value: T } | undefined> {
  let stop = () => {};
  const aborted = new Promise<undefined>((resolve) => (stop = () => resolve(undefined)));
  if (signal.aborted) stop();
  signal.addEventListener('abort', stop);
  try {
    return await Promise.race([aborted, work.then((value) => ({ value }))]);
  } finally {
    signal.removeEventListener('abort', stop);
  }
}

/** Runs users' code that may hang, and throws when it has taken `limitMs`. */
export async function within<T>(limitMs: number, work: (signal: AbortSignal) => T | PromiseLike<T>): Promise<T> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), limitMs);
  try {
    const done = await untilAborted((async () => work(limit.signal))(), limit.signal);
    if (!done) throw new Error(`no answer within ${limitMs / 1000} s`);
    return done.value;
  } finally {
    clearTimeout(timer);
  }
}

/** Aborts `controller` with `source` until the result is called. `AbortSignal.any` leaks on long-lived signals. */
export function abortWith(source: AbortSignal, controller: AbortController): () => void {
  const abort = () => controller.abort(source.reason);
  if (source.aborted) abort();
  source.addEventListener('abort', abort);
  return () => source.removeEventListener('abort', abort);
}

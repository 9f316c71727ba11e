/** How long running calls get to finish when a process is stopped. */
export const GRACE_MS = 20_000;

/** A reason for an abort that only cleans up. The default reason captures a stack trace each time. */
export const DONE = new DOMException('the work has ended', 'AbortError');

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

/** Runs work that may hang, and throws when it has taken `limitMs`. */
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

/** `failed` means that it threw or timed out. */
export type Ended<T> = { status: 'returned'; value: T } | { status: 'failed' | 'stopped'; error: unknown };

/** Runs `work` until it ends, `limitMs` passes or `stop` aborts. With no limit, it waits for `work` even after `stop`. */
export async function runLimited<T>(
  work: (signal: AbortSignal) => T | PromiseLike<T>,
  limitMs: number | null,
  stop: AbortSignal,
): Promise<Ended<T>> {
  const limit = new AbortController();
  const expire = (ms: number) => setTimeout(() => limit.abort(new Error(`no answer within ${ms / 1000} s`)), ms);
  const timer = limitMs === null ? undefined : expire(limitMs);
  const detach = abortWith(stop, limit);
  try {
    const running = (async () => work(limit.signal))();
    const done = limitMs === null ? { value: await running } : await untilAborted(running, limit.signal);
    if (!done) throw limit.signal.reason;
    return { status: 'returned', value: done.value };
  } catch (error) {
    return { status: stop.aborted && limitMs !== null ? 'stopped' : 'failed', error };
  } finally {
    clearTimeout(timer);
    detach();
  }
}

/** Aborts `controller` with `source` until the result is called. `AbortSignal.any` leaks on long-lived signals. */
export function abortWith(source: AbortSignal, controller: AbortController): () => void {
  const abort = () => controller.abort(source.reason);
  if (source.aborted) abort();
  source.addEventListener('abort', abort);
  return () => source.removeEventListener('abort', abort);
}

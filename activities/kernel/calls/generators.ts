import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { isRecord } from '../../../core/kernel/base/json.js';

/**
 * The result of a tool's function. A generator or async iterable is run to its end, and the result is its return value, or
 * else its last yielded value. For a byte stream, the result is its whole text.
 */
export async function finalValue(returned: unknown, signal: AbortSignal): Promise<unknown> {
  const source: unknown = await returned;
  const isText = source instanceof Readable && !source.readableObjectMode;
  const chunks: Uint8Array[] = [];
  let last: unknown;
  const result = await returnedValue(source, signal, (value) => {
    if (value instanceof Uint8Array) chunks.push(value);
    else if (isText) chunks.push(Buffer.from(String(value)));
    else last = value;
  });
  if (result !== undefined) return result;
  return chunks.length > 0 ? Buffer.concat(chunks).toString() : last;
}

/**
 * Like `finalValue`, but yielded values go to `onYield` and are never the result. Once `signal` aborts, the generator is
 * closed at its next value, and this throws.
 */
export async function returnedValue(
  returned: unknown,
  signal: AbortSignal,
  onYield?: (value: unknown) => void,
): Promise<unknown> {
  const source: unknown = await returned;
  const iterator = iteratorOf(source);
  if (!iterator) return source;

  for (;;) {
    const step = await iterator.next();
    const value: unknown = await step.value;
    if (step.done) return value;
    onYield?.(value);

    // A generator that never waits would otherwise keep its own timeout from firing.
    await setImmediate();
    if (signal.aborted) await iterator.return?.();
    signal.throwIfAborted();
  }
}

/** Returns an iterator only for generators and async iterables. Arrays, sets and strings are plain results. */
function iteratorOf(value: unknown): Iterator<unknown> | AsyncIterator<unknown> | undefined {
  // A page from an API client such as OpenAI's is a plain result too: its iterator would fetch all the other pages.
  if (!isRecord(value) || typeof value.hasNextPage === 'function') return undefined;
  if (Symbol.asyncIterator in value) return (value as AsyncIterable<unknown>)[Symbol.asyncIterator]();
  const isGenerator = Symbol.iterator in value && typeof value.throw === 'function';
  return isGenerator ? (value as Iterable<unknown>)[Symbol.iterator]() : undefined;
}

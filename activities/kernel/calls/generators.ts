import { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { setImmediate } from 'node:timers/promises';
import { isRecord } from '../../../core/kernel/base/json.js';
import { LIMITS } from '../../../core/kernel/base/limits.js';
import { slice } from '../../../core/kernel/base/text.js';

/**
 * The result of a tool's function. A generator or async iterable is run to its end, and the result is its return value, or
 * else its last yielded value. For a byte stream, the result is its text, as far as that can be stored.
 */
export async function finalValue(returned: unknown, signal: AbortSignal): Promise<unknown> {
  const source: unknown = await returned;
  const isText = source instanceof Readable && !source.readableObjectMode;
  let text: StreamedText | undefined;
  let last: unknown;
  const result = await returnedValue(source, signal, (value) => {
    if (value instanceof Uint8Array) (text ??= new StreamedText()).add(value);
    else if (isText) (text ??= new StreamedText()).add(Buffer.from(String(value)));
    else last = value;
  });
  if (result !== undefined) return result;
  return text ? text.end() : last;
}

/** Keeps the start of a stream's text. The rest is still read, because a tool may not be done until its stream ends. */
class StreamedText {
  readonly #decoder = new StringDecoder();
  readonly #pieces: string[] = [];
  #kept = '';
  #length = 0;

  add(bytes: Uint8Array): void {
    this.#addText(this.#decoder.write(bytes));
  }

  end(): string {
    this.#addText(this.#decoder.end());
    const text = this.#kept + this.#pieces.join('');
    if (this.#length <= LIMITS.resultChars) return text;
    const mark = `\n[Cut off: the result had ${this.#length} characters, more than can be stored.]`;
    return slice(text, 0, LIMITS.resultChars - mark.length) + mark;
  }

  #addText(piece: string): void {
    if (this.#length < LIMITS.resultChars) this.#pieces.push(piece);
    this.#length += piece.length;
    // Millions of tiny strings would take far more memory than their text.
    if (this.#pieces.length === 1000) this.#kept += this.#pieces.splice(0).join('');
  }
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

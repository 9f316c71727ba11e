// Limits what is read of another server's HTTP response. Client libraries buffer a body, or one event of a stream, whole.

const ERROR_BYTES = 1024 * 1024;
/** The blank line that ends a server-sent event. */
const EVENT_END = /\n\r?\n|\r\r/;

export interface ResponseLimits {
  /** For one server-sent event. */
  eventBytes: number;
  /** For the whole body. */
  totalBytes: number;
}

/**
 * A `fetch` whose response body fails, after calling `onTooLarge`, once it is over a limit. The body of an error is cut
 * off instead, because its status still tells what went wrong.
 */
export function limitedFetch(limits: ResponseLimits, onTooLarge?: () => void): typeof fetch {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (!response.body) return response;
    const limiter = response.ok ? failBeyond(limits, onTooLarge) : cutAt(ERROR_BYTES);
    return new Response(response.body.pipeThrough(limiter), response);
  };
}

function failBeyond({ eventBytes, totalBytes }: ResponseLimits, onTooLarge?: () => void) {
  let [total, inEvent, tail] = [0, 0, ''];
  return new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      total += chunk.length;
      inEvent += chunk.length;
      if (total > totalBytes || inEvent > eventBytes) {
        onTooLarge?.();
        throw new Error('the response is too large');
      }
      // A blank line may be split between two chunks.
      const text = tail + Buffer.from(chunk).toString('latin1');
      if (EVENT_END.test(text)) inEvent = 0;
      tail = text.slice(-2);
      controller.enqueue(chunk);
    },
  });
}

function cutAt(maxBytes: number) {
  let room = maxBytes;
  return new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      controller.enqueue(chunk.subarray(0, room));
      room -= chunk.length;
      if (room <= 0) controller.terminate();
    },
  });
}

import type { HonoRequest } from 'hono';
import { LongwatchError, messageOf } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { decodeText } from '../../core/text.js';
import { checkSize, tooLarge } from '../../core/validation.js';

export async function readJson(request: HonoRequest, isOptional = false): Promise<unknown> {
  const bytes = await readBytes(request);
  return isOptional && bytes.length === 0 ? undefined : parseJson(bytes);
}

export function parseJson(bytes: Uint8Array): unknown {
  let body: unknown;
  try {
    body = JSON.parse(decodeText(bytes));
  } catch (error) {
    throw new LongwatchError(
      'invalid_json',
      `the body is not valid JSON (${messageOf(error)}). Send one JSON value, in UTF-8.`,
    );
  }
  checkSize(body);
  return body;
}

/** Hono's `bodyLimit` fails on a chunked body unless the adapter may replace the global `Request`. */
export async function readBytes(request: HonoRequest): Promise<Buffer> {
  if (Number(request.header('content-length')) > LIMITS.bodyBytes) throw tooLarge();
  const body: ReadableStream<Uint8Array> | null = request.raw.body;
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      if (size > LIMITS.bodyBytes) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    throw new LongwatchError('invalid_request', 'the body was cut off. Send it again.', { cause });
  }
  if (size <= LIMITS.bodyBytes) return Buffer.concat(chunks);
  // Cancelling would reset the connection before the sender had read why, so the rest is thrown away as it comes.
  body?.pipeTo(new WritableStream()).catch(() => {});
  throw tooLarge();
}

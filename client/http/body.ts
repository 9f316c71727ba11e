import type { HonoRequest } from 'hono';
import { LongwatchError, messageOf } from '../../core/errors.js';
import { decodeText } from '../../core/text.js';
import { checkSize } from '../../core/validation.js';

export async function readJson(request: HonoRequest): Promise<unknown> {
  const bytes = new Uint8Array(await request.arrayBuffer());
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

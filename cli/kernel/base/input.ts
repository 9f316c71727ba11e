import { createReadStream } from 'node:fs';
import { LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';
import { LIMITS } from '../../../core/kernel/base/limits.js';
import { firstUndecodableLine, decodeText } from '../../../core/kernel/base/decode.js';

/** UTF-16 and indentation make a file larger than the request that it becomes. */
const MAX_BYTES = 4 * LIMITS.bodyBytes;

/** The text of a file or, for none or `-`, of standard input. */
export async function readInput(file = '-'): Promise<string> {
  const name = file === '-' ? 'standard input' : file;
  if (file === '-' && process.stdin.isTTY) throw new LongwatchError('invalid_request', 'name a file, or pipe one in.');
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      if ((size += chunk.length) > MAX_BYTES) break;
    }
  } catch (error) {
    throw new LongwatchError('unreadable_file', `${name} cannot be read (${messageOf(error)}). Check its path.`);
  }
  if (size > MAX_BYTES)
    throw new LongwatchError('too_large', `${name} is too large for one request of 4 MiB. Split it.`);
  const bytes = Buffer.concat(chunks);
  try {
    return decodeText(bytes);
  } catch {
    const line = firstUndecodableLine(bytes);
    throw new LongwatchError('unreadable_file', `line ${line}: ${name} is not UTF-8 or UTF-16 text. Save it as UTF-8.`);
  }
}

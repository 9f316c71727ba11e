import { z } from 'zod';
import { LIMITS } from './limits.js';
import { slice } from './text.js';

export const resultStatusSchema = z.enum(['ok', 'error', 'invalid', 'denied', 'expired', 'skipped', 'unknown']);

/** What the model is told about one call. */
export interface CallResult {
  status: z.infer<typeof resultStatusSchema>;
  text: string;
  /** The text is only the start of the output. */
  excerpt?: true;
}

/** What a tool really returned or threw, whole. */
export interface CallOutput {
  ok: boolean;
  text: string;
}

export const READ_RESULT = 'longwatch_read_result';

/** One screenful of a long text, ending with the way to read on. It always fits `LIMITS.excerptChars`. */
export function excerptOf(callId: string, text: string, offset: number, room = LIMITS.excerptChars - 300): string {
  const part = slice(text, offset, room);
  const end = offset + part.length;
  const onward = `Call ${READ_RESULT} with ${JSON.stringify({ callId, offset: end })} to read on.`;
  return `${part}\n[Excerpt: characters ${offset} to ${end} of ${text.length}. ${end < text.length ? onward : 'This is the end.'}]`;
}

export function resultOf(call: { id: string; edited: boolean; args: unknown }, output: CallOutput): CallResult {
  const isLong = output.text.length > LIMITS.excerptChars;
  const text = isLong ? excerptOf(call.id, output.text, 0) : output.text;
  const edit = call.edited
    ? `[A person edited this call before approving it. It ran with ${JSON.stringify(call.args)}.]\n`
    : '';
  return { status: output.ok ? 'ok' : 'error', text: edit + text, ...(isLong && { excerpt: true }) };
}

export function notRun(status: 'invalid' | 'denied' | 'expired' | 'skipped', why: string): CallResult {
  return { status, text: `Not run: ${why}` };
}

export function mayHaveRun(why: string): CallResult {
  return { status: 'unknown', text: `Outcome unknown: this call may have run. ${why} Check before you repeat it.` };
}

export function withNote(result: CallResult, note: string | undefined): CallResult {
  return note ? { ...result, text: `${result.text}\nTheir note: ${note}` } : result;
}

export const callSchema = z.object({
  id: z.string().describe("Also the tool's idempotencyKey"),
  tool: z.string(),
  args: z.record(z.string(), z.unknown()).nullable(),
  runs: z.int().describe('How often the tool was started'),
  status: resultStatusSchema.nullable(),
  output: z.string().nullable().describe('What the tool returned, whole'),
});
export type Call = z.infer<typeof callSchema>;

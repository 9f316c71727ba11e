// A model is shown a long result in excerpts. A harness has its own ways, and gets the whole.
import type { CallOutput, CallResult } from '../kernel/calls/results.js';
import type { HarnessCallResult } from './definitions.js';

export function toWholeResult(
  { status, text, excerptOf, offset = 0 }: CallResult,
  output: CallOutput | null,
): HarnessCallResult {
  return { status, text: excerptOf !== undefined && output ? text.slice(0, offset) + output.text : text };
}

export function toEarlierResult({ status, text, excerptOf }: CallResult): HarnessCallResult {
  if (excerptOf === undefined) return { status, text };
  return {
    status,
    text: text.replace(/\[Excerpt: [^\n]*$/, '[Cut off. The same call gives the whole stored result.]'),
  };
}

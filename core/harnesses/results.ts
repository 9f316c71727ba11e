import type { CallResult } from '../kernel/calls/results.js';
import type { HarnessCallResult } from './definitions.js';

/** For `host.earlierCalls`. An excerpt's footer names a tool that only Longwatch's own loop has, so it is replaced. */
export function toEarlierResult({ status, text, excerptOf }: CallResult): HarnessCallResult {
  if (excerptOf === undefined) return { status, text };
  return {
    status,
    text: text.replace(/\[Excerpt: [^\n]*$/, '[Cut off. The same call gives the whole stored result.]'),
  };
}

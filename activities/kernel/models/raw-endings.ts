// The AI SDK reports one finish reason for a reply. A stream can hold more, and the one that it drops may be the bad one.
import { isRecord } from '../../../core/kernel/base/json.js';
import { FINISH_REASONS } from './wordings.js';

const KNOWN_BAD = Object.entries(FINISH_REASONS).flatMap(([ending, reasons]) => (ending === 'good' ? [] : reasons));

/** Returns the finish reason in a raw chunk, if it shows that the reply is incomplete. */
export function findBadReason(chunk: unknown): string | undefined {
  if (!isRecord(chunk)) return undefined;
  if (isRecord(chunk.response)) return findBadStatus(chunk.type, chunk.response);
  const choice: unknown = Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
  if (!isRecord(choice)) return undefined;

  // OpenRouter adds the upstream provider's reason. An unknown reason does not override a good final one.
  return [choice.finish_reason, choice.native_finish_reason]
    .filter((reason) => typeof reason === 'string')
    .find((reason) => KNOWN_BAD.includes(reason.toLowerCase()));
}

/** For the Responses API. The AI SDK overlooks that a reply is incomplete if it has a call, or no reason is given. */
function findBadStatus(type: unknown, response: Record<string, unknown>): string | undefined {
  const { status, incomplete_details: details } = response;
  if (isRecord(details) && typeof details.reason === 'string') return details.reason;
  if (type === 'response.incomplete') return 'incomplete';
  return type === 'response.completed' && typeof status === 'string' && status !== 'completed' ? status : undefined;
}

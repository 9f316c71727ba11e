import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';

/** A request that certainly had no effect: it never left, or was turned away at the door. */
export class NotSent extends Error {}

export interface ServerTransport extends Transport {
  /** Why it closed, unless we closed it. */
  readonly ending?: string;
  /** The last that the server wrote to standard error, without secrets. For the worker's log, never for a model. */
  readonly stderr?: string;
}

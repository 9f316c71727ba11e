import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';

/** A request that certainly had no effect: it was never sent, or the server rejected it before running it. */
export class NotSent extends Error {}

export interface ServerTransport extends Transport {
  /** Why it closed, unless we closed it. */
  readonly ending?: string;
  /** The end of the server's standard error, without secrets. For the worker's log, never for a model. */
  readonly stderr?: string;
}

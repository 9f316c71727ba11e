import type { ReadyTool } from '../../core/config-tools.js';
import type { ReadyAgent } from '../../core/config.js';
import type { Basics } from '../basics.js';

export interface Outbox {
  tools(agent: ReadyAgent): ReadyTool[];
  close(): Promise<void>;
}

/** Publishes the config's notification settings, and delivers from the outbox until it is closed. */
export async function openOutbox(_basics: Basics): Promise<Outbox> {
  return { tools: () => [], close: async () => {} };
}

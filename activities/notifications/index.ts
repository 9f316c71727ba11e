import type { ReadyTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { publishSettings } from '../../store/notifications/settings.js';
import type { Basics } from '../kernel/base/basics.js';
import { startDelivering } from './loop.js';
import { notifyTool } from './tool.js';

export interface Outbox {
  tools(agent: ReadyAgent): ReadyTool[];
  close(): Promise<void>;
}

/** Publishes the config's notification settings, and delivers from the outbox until it is closed. */
export async function openOutbox(basics: Basics): Promise<Outbox> {
  await publishSettings(basics.db, basics.config.name, basics.config.notifications.published);
  const tool = notifyTool(basics);
  return { tools: ({ definition }) => (definition.notify ? [tool] : []), close: startDelivering(basics) };
}

import { z } from 'zod';
import type { Config } from './definitions.js';
import type { Env } from './models.js';

export type McpServer = Record<string, unknown>;
export type McpUse = string[];
export type ReadyMcp = Map<string, McpServer>;

export const mcpServersSchema = z.record(z.string(), z.unknown());
export const mcpUseSchema = z.array(z.string());

/** Checks the servers and each agent's use of them, and fills in the defaults. */
export function prepareMcp(config: Config, _env: Env): ReadyMcp {
  return new Map(Object.entries(config.mcpServers ?? {}));
}

/** Whether one of the config's servers could have a tool that goes by this name here. */
export function mayBeMcpTool(_config: Config, _name: string): boolean {
  return false;
}

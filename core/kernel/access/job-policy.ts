import type { ReadyTool } from '../agents/config-tools.js';
import type { JsonObject } from '../base/json.js';
import type { Ruling } from './policy.js';

/** A job's policy as it is now, for its user's role as it is now. Nothing of it is kept with the job. */
export interface JobPolicy {
  offers(tool: ReadyTool): boolean;
  /** By the groups alone. */
  rule(tool: ReadyTool, args: JsonObject): Ruling;
  /** With the user's standing rules as well, read in the same transaction. */
  ruleInFull(tool: ReadyTool, args: JsonObject): Promise<Ruling>;
}

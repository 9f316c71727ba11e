import type { ReadyTool } from '../agents/config-tools.js';
import type { JsonObject } from '../base/json.js';
import type { Coverage } from './commands/coverage.js';
import type { Ruling } from './policy.js';

/** The rules of the live configs, for a job and its user's current role. It is never stored with the job. */
export interface JobPolicy {
  /** How many of the live configs give the agent an `approver` function. */
  approverIn: 'all' | 'some' | 'none';
  offers(tool: ReadyTool): boolean;
  /** Decides a call by the groups' rules only. */
  rule(tool: ReadyTool, args: JsonObject): Ruling;
  /** Decides a call with the user's standing rules too, which are read in the same transaction. */
  ruleWithStanding(tool: ReadyTool, args: JsonObject): Promise<Ruling>;
  /** Decides each part of the call's shell command. Undefined if it has none. */
  coverage(tool: ReadyTool, args: JsonObject): Promise<Coverage | undefined>;
}

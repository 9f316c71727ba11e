import { z } from 'zod';
import { argsHash, type Signature } from '../calls/arguments.js';
import type { JsonObject } from '../base/json.js';
import { shorten } from '../base/text.js';

const commandSchema = z.object({ field: z.string(), pattern: z.string() });
export type CommandRule = z.infer<typeof commandSchema>;

/** A user's "always allow" rule, for one agent, one tool with its schema at the time, and the approved arguments. */
export const standingRuleSchema = z.object({
  id: z.string(),
  agent: z.string(),
  tool: z.string(),
  args: z.record(z.string(), z.unknown()).describe('What a call must have, and nothing more'),
  vary: z.array(z.string()).describe('The arguments that may be anything'),
  command: commandSchema.nullable().describe('The argument that is a shell command, and the pattern for its parts'),
  askedBy: z.array(z.string()).describe("The rules that it answers. None for the tool's own default"),
  afterUntrusted: z
    .boolean()
    .nullable()
    .describe(
      'It was made in a job that had read untrusted content, and covers such jobs. Null if that was not recorded',
    ),
  approvalId: z.string(),
  createdAt: z.iso.datetime(),
});
export type StandingRule = z.infer<typeof standingRuleSchema>;

export function fixedArguments(args: JsonObject, vary: string[]): JsonObject {
  return Object.fromEntries(Object.entries(args).filter(([field]) => !vary.includes(field)));
}

/** The parts of a call that needs approval by which a standing rule is matched. */
export interface AskedCall {
  tool: Signature;
  args: JsonObject;
  /** The rules that asked. Approving under one rule must not also satisfy a stricter rule for riskier calls. */
  askedBy: string[];
}

/** Equal for the calls that one standing rule covers. */
export function standingHash({ tool, args, askedBy }: AskedCall, vary: string[], command?: CommandRule | null): string {
  if (command) return argsHash(tool, { fixed: fixedArguments(args, [command.field]), command, askedBy });
  return argsHash(tool, { fixed: fixedArguments(args, vary), vary: vary.toSorted(), askedBy });
}

/** Whether a call was made after untrusted content, and whether `guardUntrusted` holds it back. */
export interface UntrustedFacts {
  afterUntrusted: boolean;
  guarded: boolean;
}

/**
 * A rule that was made in a job with no untrusted content covers only such jobs. A rule that an older build stored has
 * `afterUntrusted: null`, and covers all jobs, as it did in that build. Only a rule for an exact call lifts `guardUntrusted`, because the content could
 * choose any argument that may vary.
 */
export function coversJob(
  rule: Pick<StandingRule, 'afterUntrusted' | 'vary' | 'command'>,
  call: UntrustedFacts,
): boolean {
  if (call.guarded) return rule.afterUntrusted === true && rule.vary.length === 0 && !rule.command;
  return !call.afterUntrusted || rule.afterUntrusted !== false;
}

export function describeStandingRule(rule: Pick<StandingRule, 'agent' | 'tool' | 'args' | 'vary' | 'command'>): string {
  const { agent, tool, args, vary, command } = rule;
  if (command) {
    const others = Object.keys(args).length > 0 ? `, with ${shorten(JSON.stringify(args), 300)}` : '';
    return `always allow ${tool} for ${agent} when ${command.field} runs ${JSON.stringify(command.pattern)}${others}`;
  }
  const free = vary.length > 0 ? `, and any ${vary.join(', ')}` : '';
  return `always allow ${tool} for ${agent} with ${shorten(JSON.stringify(args), 300)}${free}`;
}

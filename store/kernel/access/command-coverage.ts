import type { Coverage, PartCoverage } from '../../../core/kernel/access/commands/coverage.js';
import { splitCommand } from '../../../core/kernel/access/commands/parts.js';
import { covers } from '../../../core/kernel/access/commands/patterns.js';
import type { PartInFocus } from '../../../core/kernel/access/conditions.js';
import type { Ruling } from '../../../core/kernel/access/policy.js';
import {
  coversJob,
  describeStandingRule,
  fixedArguments,
  standingHash,
} from '../../../core/kernel/access/standing-rules.js';
import { digest } from '../../../core/kernel/base/ids.js';
import type { JsonObject } from '../../../core/kernel/base/json.js';
import type { Signature } from '../../../core/kernel/calls/arguments.js';
import { matchesAnyWording } from '../agents/tool-schemas.js';
import type { Sql } from '../base/database.js';
import { listRulesOfTool } from './standing-rules.js';

interface CommandCall {
  /** Whose standing rules count. Undefined if none do. */
  userId: string | undefined;
  agent: string;
  tool: Signature;
  args: JsonObject;
  /** The argument that is a shell command. */
  field: string;
  afterUntrusted: boolean;
}

/** Decides each part of a call's command: by the groups' rules, and then by the user's standing rules for commands. */
export async function findCoverage(
  sql: Sql,
  { userId, agent, tool, args, field, afterUntrusted }: CommandCall,
  ruleOnPart: (focus: PartInFocus) => Ruling,
): Promise<Coverage> {
  const others = digest(fixedArguments(args, [field]));
  const rules = (userId === undefined ? [] : await listRulesOfTool(sql, userId, agent, tool.name)).filter(
    (rule) => rule.command?.field === field && digest(rule.args) === others,
  );

  async function findRule({ part, ruling: { asking: askedBy, guarded } }: PartCoverage) {
    for (const rule of rules) {
      const { id, command, hash } = rule;
      const isMatch =
        command &&
        covers(command.pattern, part) &&
        coversJob(rule, { afterUntrusted, guarded }) &&
        (await matchesAnyWording(
          sql,
          tool,
          (worded) => standingHash({ tool: worded, args, askedBy }, [], command) === hash,
        ));
      if (isMatch) return { id, text: describeStandingRule({ ...rule, agent, tool: tool.name }) };
    }
    return undefined;
  }

  const parts: PartCoverage[] = [];
  for (const part of splitCommand(args[field] as string)) {
    const ruling = ruleOnPart({ field, part });
    const mayStand = ruling.action === 'ask' && !ruling.needsPerson;
    parts.push({ part, ruling, standing: mayStand ? await findRule({ part, ruling }) : undefined });
  }
  return { field, parts };
}

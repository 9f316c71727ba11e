import { spentLimit, type DailyBudget } from '../core/budgets.js';
import { toMs } from '../core/durations.js';
import type { JobError } from '../core/jobs.js';
import { findRole, roleNames } from '../core/roles.js';
import type { Account } from '../core/users.js';
import type { Sql } from '../store/database.js';
import type { JobRow } from '../store/jobs.js';
import { spentToday } from '../store/usage.js';
import { agentOf, type Services } from './services.js';

/** Why no model may be called for this user now. `agents` is the one that would call it, and then those above it. */
export async function findObstacle(
  { config }: Services,
  sql: Sql,
  user: Account,
  agents: string[],
): Promise<JobError | undefined> {
  const role = findRole(config.policy, user.role);
  if (!role) {
    const remedy = `Give them one of ${roleNames(config.policy).join(', ')} with \`longwatch users set\`, then retry the job.`;
    return {
      code: 'unknown_role',
      message: `${user.id} has the role ${user.role}, which is not in the config. ${remedy}`,
    };
  }
  const caps: ['user' | 'agent', string, DailyBudget | null | undefined][] = [
    ['user', user.id, user.dailyBudget ?? role.dailyBudget],
    ...agents.map((id): (typeof caps)[number] => ['agent', id, config.agents.get(id)?.info.dailyBudget]),
  ];
  const info = config.agents.get(agents[0] ?? '')?.info;
  for (const [holder, id, cap] of caps) {
    if (!cap) continue;
    if (cap.maxCostUsd !== undefined && !info?.priced) {
      const what = `the ${holder} ${id} has a daily cost cap, and ${info?.model} has no known price`;
      return { code: 'no_price', message: `${what}. Add it to the config's prices, then retry the job.` };
    }
    const limit = spentLimit(cap, { ...(await spentToday(sql, holder, id)), turns: 0, workMs: 0 });
    const remedy = 'Retry the job after 00:00 UTC, or once an admin has raised the cap.';
    if (limit) return { code: 'daily_budget_spent', message: `for the ${holder} ${id}, the daily ${limit}. ${remedy}` };
  }
  return undefined;
}

/** A pass's working time includes that of its sub-agents, and none of its waits. */
export function passTimeout(services: Services, job: JobRow): JobError | undefined {
  const top = job.ancestors?.[0] ?? job;
  const limit = top.isPass && agentOf(services, top)?.info.passes.maxWorkTime;
  if (!limit || top.workMs - top.workAtRetry < toMs(limit)) return undefined;
  const remedy = "Give it less at a time, or raise the agent's passes.maxWorkTime.";
  return { code: 'pass_timeout', message: `the pass has worked for its ${limit}. ${remedy}` };
}

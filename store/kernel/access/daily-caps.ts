import { spentLimit, type DailyBudget } from '../../../core/kernel/jobs/budgets.js';
import type { Sql } from '../base/database.js';
import { spentToday, today } from '../jobs/usage.js';

type Spent = Awaited<ReturnType<typeof spentToday>>;

export interface DailyCap {
  holder: 'user' | 'agent';
  id: string;
  budget: DailyBudget | null | undefined;
}

/** The first cap that forbids a model call. `spent` describes its limit, and is missing if the model needs a price. */
export function findBarringCap(sql: Sql, caps: DailyCap[], isPriced: boolean) {
  return pickBarringCap(caps, isPriced, ({ holder, id }) => spentToday(sql, holder, id));
}

/** As `findBarringCap`, for a caller that has its own way to tell what was spent. */
export async function pickBarringCap(
  caps: DailyCap[],
  isPriced: boolean,
  spentBy: (cap: DailyCap) => Spent | Promise<Spent>,
): Promise<(DailyCap & { spent?: string }) | undefined> {
  for (const cap of caps) {
    if (!cap.budget) continue;
    if (cap.budget.maxCostUsd !== undefined && !isPriced) return cap;
    const spent = spentLimit(cap.budget, { ...(await spentBy(cap)), turns: 0, workMs: 0 });
    if (spent) return { ...cap, spent };
  }
  return undefined;
}

/** Leaves out the agents that have spent nothing today. */
export async function listAgentsSpentToday(sql: Sql, agents: string[]): Promise<Map<string, Spent>> {
  if (agents.length === 0) return new Map();
  const rows = await sql<(Spent & { agent: string })[]>`
    select agent, sum(tokens) as tokens, sum(cost_usd) as cost_usd from longwatch.agent_spend
    where agent = any(${agents}::text[]) and day = ${today(sql)} group by agent`;
  return new Map(rows.map(({ agent, ...spent }) => [agent, spent]));
}

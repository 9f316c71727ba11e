import { spentLimit, type DailyBudget } from '../../../core/kernel/jobs/budgets.js';
import type { Sql } from '../base/database.js';
import { spentToday } from '../jobs/usage.js';

export interface DailyCap {
  holder: 'user' | 'agent';
  id: string;
  budget: DailyBudget | null | undefined;
}

/** The first cap that forbids a model call. `spent` describes its limit, and is missing if the model needs a price. */
export async function findBarringCap(
  sql: Sql,
  caps: DailyCap[],
  isPriced: boolean,
): Promise<(DailyCap & { spent?: string }) | undefined> {
  for (const cap of caps) {
    if (!cap.budget) continue;
    if (cap.budget.maxCostUsd !== undefined && !isPriced) return cap;
    const spent = spentLimit(cap.budget, { ...(await spentToday(sql, cap.holder, cap.id)), turns: 0, workMs: 0 });
    if (spent) return { ...cap, spent };
  }
  return undefined;
}

import type { DailyBudget } from '../../core/kernel/jobs/budgets.js';
import { dollars, tokenCount } from '../ui/numbers.js';

export function capOf(budget: DailyBudget | null | undefined): string {
  const { maxCostUsd, maxTokens } = budget ?? {};
  const limits = [maxCostUsd && dollars(maxCostUsd), maxTokens && tokenCount(maxTokens)].filter(Boolean);
  return limits.length > 0 ? `${limits.join(' or ')} a day` : 'No daily cap';
}

import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import { addSpend, type Charge } from '../../../store/kernel/jobs/budgets.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { addDailySpend } from '../../../store/kernel/jobs/usage.js';
import type { ModelSpend } from '../models/types.js';

export function chargeFor(agent: ReadyAgent, { usage, workMs }: ModelSpend): Charge {
  if (!usage) return { tokens: 0, costUsd: 0, workMs, estimated: false };
  const costUsd = agent.pricer?.(usage) ?? 0;
  return { tokens: usage.input + usage.output, costUsd, workMs, estimated: usage.estimated ?? false };
}

export async function chargeModelCall(sql: Sql, job: JobRow, agent: ReadyAgent, spend: ModelSpend): Promise<void> {
  const charge = chargeFor(agent, spend);
  await addSpend(sql, job, charge);
  if (spend.usage) await addDailySpend(sql, job, charge);
}

import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import { addSpend } from '../../../store/kernel/jobs/budgets.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { addDailySpend } from '../../../store/kernel/jobs/usage.js';
import type { ModelSpend } from '../models/types.js';

export async function chargeModelCall(sql: Sql, job: JobRow, agent: ReadyAgent, spend: ModelSpend): Promise<void> {
  const { usage, workMs } = spend;
  if (!usage) return addSpend(sql, job, { workMs });
  const spent = { tokens: usage.input + usage.output, costUsd: agent.pricer?.(usage) ?? 0 };
  await addSpend(sql, job, { ...spent, workMs, estimated: usage.estimated });
  await addDailySpend(sql, job, spent);
}

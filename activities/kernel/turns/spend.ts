import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import { addSpend } from '../../../store/kernel/jobs/budgets.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { addDailySpend } from '../../../store/kernel/jobs/usage.js';
import type { ModelSpend } from '../models/types.js';

export async function chargeModelCall(
  sql: Sql,
  job: JobRow,
  { pricer }: ReadyAgent,
  { usage, workMs }: ModelSpend,
): Promise<void> {
  const charge = usage && {
    tokens: usage.input + usage.output,
    costUsd: pricer?.(usage) ?? 0,
    estimated: usage.estimated,
  };
  await addSpend(sql, job, { workMs, ...charge });
  if (charge) await addDailySpend(sql, job, charge);
}

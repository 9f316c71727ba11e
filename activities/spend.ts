import type { ReadyAgent } from '../core/config.js';
import type { TokenUsage } from '../core/prices.js';
import type { Sql } from '../store/database.js';
import { addSpend, type JobRow } from '../store/jobs.js';

export function bookModelCall(
  sql: Sql,
  job: JobRow,
  { pricer }: ReadyAgent,
  { usage, workMs }: { usage?: TokenUsage; workMs: number },
): Promise<void> {
  const charge = usage && {
    tokens: usage.input + usage.output,
    costUsd: pricer?.(usage) ?? 0,
    estimated: usage.estimated,
  };
  return addSpend(sql, job, { workMs, ...charge });
}

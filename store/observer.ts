import type { Sql } from './database.js';
import type { JobRow } from './jobs.js';

/** For a locked job of an agent with `maintenance`, as it closes: opens cases from what went wrong in it. */
export async function observeJob(_sql: Sql, _job: JobRow): Promise<{ hasFailed: boolean; isTroubled: boolean }> {
  return { hasFailed: false, isTroubled: false };
}

import { finalAnswer } from '../../core/gateway/answers.js';
import type { McpResult } from '../../core/gateway/mcp-shapes.js';
import { notRun, wholeResult } from '../../core/kernel/calls/results.js';
import { recordSent } from '../../store/gateway/calls.js';
import { markGatewayUser } from '../../store/gateway/untrusted.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { findCall } from '../../store/kernel/calls/calls.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import type { ClientCall } from './calls.js';
import type { Gateway } from './gateways.js';

/** The answer for a call whose job has ended. It records that the client is being sent it. */
export async function takeResult({ caller }: Gateway, call: ClientCall, job: JobRow): Promise<McpResult> {
  const { db } = caller.backend;
  const stored = await findCall(db, call.callId);
  const result = stored?.result
    ? wholeResult(stored.result, stored.output)
    : notRun('skipped', `its job, ${job.id}, ended first. ${job.error?.message ?? ''}`.trim());
  const record = async (sql: Sql) => {
    await markGatewayUser(sql, job.userId, job.untrusted);
    await recordSent(sql, call.callId);
  };
  await transact(db, record, 'isolation level read committed');
  return finalAnswer(call, result);
}

import { isKeyFailure, KEY_FAILURES } from '../../core/passes/failures.js';
import { findAgent } from '../kernel/agents/agents.js';
import type { Sql } from '../kernel/base/database.js';
import type { Ending, JobRow } from '../kernel/jobs/jobs.js';
import { notifyAdmins } from '../notifications/notifications.js';
import { changeAgent } from './agents.js';
import { findPassSummary } from './states.js';
import { update } from '../kernel/base/update.js';

/** Counts or resets API key failures. It runs first when a pass closes, as an agent is locked before its pass states. */
export async function trackApiKeyFailures(sql: Sql, job: JobRow, { status, error }: Ending): Promise<void> {
  if (status === 'completed' && !job.skipsModel)
    await sql`update longwatch.agents set key_failures = 0 where id = ${job.agent} and key_failures > 0`;
  if (status !== 'failed' || !error || !isKeyFailure(error.code, true)) return;
  const failures = (await findPassSummary(sql, job.agent, job.userId))?.failures;
  if (isKeyFailure(error.code, !failures)) await countKeyFailure(sql, job.agent, error.code);
}

async function countKeyFailure(sql: Sql, id: string, code: string): Promise<void> {
  const agent = await findAgent(sql, id, { lock: true });
  if (!agent || agent.paused) return;
  await update(sql, 'agents', agent, { keyFailures: agent.keyFailures + 1 });
  if (agent.keyFailures < KEY_FAILURES) return;
  await changeAgent(sql, agent, { pauseWanted: true, suspension: { code, at: new Date().toISOString() } });
  const what = `${KEY_FAILURES} passes in a row failed with ${code} on ${agent.info.model}.`;
  const body = `${what} Fix the API key, then run \`longwatch agents enable ${id}\`. No event is lost meanwhile.`;
  await notifyAdmins(sql, { taskQueue: agent.taskQueue, agent: id }, { title: `${id} is suspended`, body });
}

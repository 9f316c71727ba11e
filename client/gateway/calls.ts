// Turns an MCP client's call into a job, or finds the job that an identical call already has.
import type { FoundCall } from '../../core/gateway/answers.js';
import { answersRepeat, mayHaveWritten } from '../../core/gateway/repeats.js';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { digest, newId } from '../../core/kernel/base/ids.js';
import { wellFormed } from '../../core/kernel/base/json.js';
import { shorten } from '../../core/kernel/base/text.js';
import { findGatewayCall, findIdenticalCall, insertGatewayCall } from '../../store/gateway/calls.js';
import { lockGatewayUser } from '../../store/gateway/untrusted.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { update } from '../../store/kernel/base/update.js';
import { findJob, type JobRow } from '../../store/kernel/jobs/jobs.js';
import { insertJob } from '../../store/kernel/jobs/starts.js';
import { ignoreTemporalDown } from '../kernel/base/backend.js';
import { isId } from '../kernel/base/lookups.js';
import { launch } from '../kernel/jobs/runs.js';
import { servedTools, type Gateway } from './gateways.js';

export type ClientCall = FoundCall & { jobId: string };

export async function startCall(gateway: Gateway, tool: string, args: object): Promise<ClientCall> {
  const { caller, agent } = gateway;
  const { backend, user } = caller;
  if (!servedTools(gateway).some(({ name }) => name === tool))
    throw new LongwatchError('unknown_tool', `${agent.id} has no tool ${shorten(tool, 100)}. List its tools again.`);

  const requestHash = digest([user.id, agent.id, tool, wellFormed(args)]);
  const findOrInsert = async (sql: Sql): Promise<ClientCall> => {
    const untrusted = await lockGatewayUser(sql, user.id);
    const earlier = await findIdenticalCall(sql, requestHash);
    if (earlier && answersRepeat(earlier)) return { ...earlier, isRepeat: true };

    const before = earlier && mayHaveWritten(earlier) ? ` The same call ran before, in ${earlier.jobId}.` : '';
    const prompt = `Call ${tool} for an MCP client.${before}`;
    const { id: jobId, createdAt } = await insertCallsJob(sql, gateway, prompt, untrusted);
    const callId = newId('call');
    await insertGatewayCall(sql, { callId, jobId, tool, input: JSON.stringify(args) }, requestHash);
    return { callId, jobId, createdAt, isRepeat: false };
  };
  // After waiting for the lock, the search must see the call that its holder inserted.
  const call = await transact(backend.db, findOrInsert, 'isolation level read committed');

  const job = await findJob(backend.db, call.jobId);
  if (job && !job.runId && !job.endedAt) await launch(backend, job).catch(ignoreTemporalDown);
  return call;
}

async function insertCallsJob(sql: Sql, gateway: Gateway, prompt: string, untrusted: string[]): Promise<JobRow> {
  const { caller, agent, taskQueue, capabilities } = gateway;
  const seed = {
    id: newId('job'),
    // The agent's model does not make this call, so its outcome must open no case, and count in no probation.
    agent: { ...agent, capabilities, maintenance: null, maintains: null },
    taskQueue,
    userId: caller.user.id,
    untrusted,
    prompt: null,
    // With `skipsModel`, a worker of an older build ends the job instead of asking its model.
    columns: { isGatewayCall: true, skipsModel: true },
  };
  const job = await insertJob(sql, seed, caller.backend.lifecycle);
  if (!job) throw new Error('the job could not be created');
  // The worker adds it to the transcript, together with the call.
  await update(sql, 'jobs', job, { promptExcerpt: prompt });
  return job;
}

/** Another user's call is reported as unknown, so that its existence is not revealed. */
export async function findCall({ caller, agent }: Gateway, callId: string): Promise<ClientCall | undefined> {
  const owner = { user: caller.user.id, agent: agent.id };
  const call = isId(callId) ? await findGatewayCall(caller.backend.db, owner, callId) : undefined;
  return call && { ...call, isRepeat: false };
}

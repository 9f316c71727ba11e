import { activityInfo } from '@temporalio/activity';
import { spentLimit } from '../core/budgets.js';
import type { ReadyAgent } from '../core/config.js';
import { toMs } from '../core/durations.js';
import type { TurnResult } from '../core/protocol.js';
import { callsOf } from '../core/transcript.js';
import { untilAborted } from '../core/waiting.js';
import { insertCalls, listCalls, refOf, type NewCall } from '../store/calls.js';
import type { Sql } from '../store/database.js';
import { beginEnding } from '../store/endings.js';
import { addSpend, isInterrupted, lockJob, type JobRow } from '../store/jobs.js';
import { appendLog } from '../store/log.js';
import { findReply, insertReply, loadTranscript, type ReplyKey } from '../store/transcript.js';
import { update } from '../store/update.js';
import { persistently, watchingJob, withHeartbeats } from './liveness.js';
import { callModel, type ModelAnswer } from './models/call.js';
import { passing, type ModelFailure } from './models/failures.js';
import { caller, onJob } from './ownership.js';
import { agentGone, agentOf, type Services } from './services.js';
import { judgeCall, offeredTools } from './tools.js';

const STOPPED: TurnResult = { kind: 'stopped' };
const MAX_DELAY_MS = 10 * 60_000;

interface Turn extends ReplyKey {
  runId: string;
}

/** One model call. Its reply, its judged calls and its spend are stored in one transaction. */
export async function takeTurn(
  services: Services,
  { head, attempt }: { head: string; attempt: number },
): Promise<TurnResult> {
  const turn: Turn = { ...caller(), attempt, parentId: head };
  return withHeartbeats(async () => {
    const start = await onJob(services, head, (sql, job) => beginTurn(services, sql, job, turn));
    if ('kind' in start) return start;

    const { shutdown } = services;
    return watchingJob(
      services,
      turn.jobId,
      (job) => isAbandoned(job, turn),
      async (abandoned) => {
        const signal = AbortSignal.any([abandoned, shutdown]);
        // A model that ignores the abort is left to finish: its tokens are charged, and its reply goes nowhere.
        const answered = await untilAborted(askModel(services, start.agent, turn, signal), signal);
        shutdown.throwIfAborted();
        return answered?.value ?? STOPPED;
      },
    );
  });
}

function isAbandoned(job: JobRow, turn: Turn): boolean {
  const hasMovedOn = job.runId !== turn.runId || job.attempt !== turn.attempt || job.head !== turn.parentId;
  return hasMovedOn || job.ending !== null || isInterrupted(job);
}

async function beginTurn(
  services: Services,
  sql: Sql,
  job: JobRow,
  turn: Turn,
): Promise<TurnResult | { agent: ReadyAgent }> {
  const settled = await findOutcome(sql, job, turn);
  if (settled) return settled;

  const agent = agentOf(services, job);
  if (!agent) {
    await beginEnding(sql, job, { status: 'failed', error: agentGone(job) });
    return STOPPED;
  }
  if (spentLimit(job.budget, job)) return { kind: 'budget_spent' };
  // Temporal runs this activity again only after losing it. Calling the model again is for the workflow to decide.
  if (activityInfo().attempt === 1) return { agent };
  const lost = passing('worker_lost', 'the worker or its database was lost during the model call', 'Retry the job.');
  return recordFailure(sql, job, agent, lost);
}

/** How the turn came out, if another run of this activity or an intervention has decided that already. */
async function findOutcome(sql: Sql, job: JobRow, turn: Turn): Promise<TurnResult | undefined> {
  if (isAbandoned(job, turn)) return STOPPED;
  if (job.setback?.attempt === turn.attempt) return { kind: 'failed', cooldown: job.setback };
  const head = await findReply(sql, turn);
  return head ? replied(head, await listCalls(sql, head)) : undefined;
}

function replied(head: string, calls: NewCall[]): TurnResult {
  const open = calls.filter((call) => !call.result).map((call) => refOf(call, call.gated ? 'tool_call' : undefined));
  return { kind: 'reply', head, calls: open, answered: calls.length === 0 };
}

async function askModel(services: Services, agent: ReadyAgent, turn: Turn, signal: AbortSignal): Promise<TurnResult> {
  const transcript = await loadTranscript(services.db, turn.parentId);
  const tools = offeredTools(services, agent, transcript);
  const began = Date.now();
  const answer = await callModel({ agent, tools, transcript, env: services.env, signal });
  const workMs = Date.now() - began;
  const parts = 'parts' in answer ? callsOf(answer.parts) : [];
  const calls = await Promise.all(parts.map((part, position) => judgeCall(tools, part, position)));

  return persistently(services, () =>
    services.db.begin(async (sql) => {
      const job = await lockJob(sql, turn.jobId);
      if (!job) return STOPPED;
      await addSpend(sql, job.id, { workMs, ...priced(agent, answer) });
      const settled = signal.aborted ? STOPPED : await findOutcome(sql, job, turn);
      if (settled) return settled;
      if ('failure' in answer) return recordFailure(sql, job, agent, answer.failure);

      const head = await insertReply(sql, turn, job.turns + 1, answer.parts);
      await insertCalls(sql, job.id, head, calls);
      return replied(head, calls);
    }),
  );
}

function priced({ pricer }: ReadyAgent, { usage }: ModelAnswer) {
  return usage && { tokens: usage.input + usage.output, costUsd: pricer?.(usage) ?? 0, estimated: usage.estimated };
}

async function recordFailure(sql: Sql, job: JobRow, agent: ReadyAgent, failure: ModelFailure): Promise<TurnResult> {
  const { max = 5, firstDelay = '1s' } = agent.definition.modelRetries ?? {};
  const { code, what, remedy, retryable, cooldownMs = 0 } = failure;
  const count = (job.setback?.count ?? 0) + 1;
  const triesAgain = retryable && count <= max;
  const backoffMs = triesAgain
    ? Math.min(toMs(firstDelay) * 2 ** (count - 1), Math.max(MAX_DELAY_MS, toMs(firstDelay)))
    : 0;
  const delayMs = Math.max(backoffMs, cooldownMs);
  const setback = { attempt: job.attempt, code, notBefore: Date.now() + delayMs, count };
  await update(sql, 'jobs', job, { setback });

  if (triesAgain) {
    await appendLog(sql, job, {
      type: 'progress',
      code,
      message: `${what}. Trying again in ${delayMs / 1000} s (${count} of ${max}).`,
    });
    return { kind: 'failed', cooldown: setback };
  }
  const tries = count > 1 ? `, after ${count} tries` : '';
  await beginEnding(sql, job, { status: 'failed', error: { code, message: `${what}${tries}. ${remedy}` } });
  return STOPPED;
}

import { invalidAnswerError } from '../../../core/kernel/turns/answers.js';
import { needsResultReader } from '../../../core/kernel/calls/calls.js';
import type { ReadyTool } from '../../../core/kernel/agents/config-tools.js';
import { smallerWindow } from '../../../core/kernel/turns/context-window.js';
import type { TurnResult } from '../../../core/kernel/jobs/protocol.js';
import { callsOf, type Reply } from '../../../core/kernel/turns/transcript.js';
import { abortWith, untilAborted } from '../../../core/kernel/base/timeouts.js';
import { insertCalls, type NewCall } from '../../../store/kernel/calls/calls.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import { insertReply } from '../../../store/kernel/turns/transcript.js';
import { update } from '../../../store/kernel/base/update.js';
import type { ModelSpend } from '../models/types.js';
import { preparePrompt, type Prompt } from './prompt.js';
import { deltaSender } from './deltas.js';
import { commitWithRetries, watchingJob, withHeartbeats } from '../base/liveness.js';
import { permanentFailure, transientFailure, type ModelFailure } from '../models/failures.js';
import { withinModelLimit } from '../models/limits.js';
import { currentRun } from '../base/current-job.js';
import { withSlot, type TryAcquireSlot } from '../base/concurrency.js';
import { isOutage } from '../base/retries.js';
import type { Services } from '../base/services.js';
import { recordFailure } from './model-retries.js';
import { chargeModelCall } from './spend.js';
import { OUT_OF_TIME } from './work-time.js';
import { jobTools, resultReader } from '../calls/tools.js';
import { turnCode } from '../user-code/in-turn.js';
import {
  beginTurn,
  findTurnResult,
  requeueTurn,
  isAbandoned,
  isCurrentAttempt,
  toReplyResult,
  STOPPED,
  type StartedTurn,
  type Turn,
} from './turn-starts.js';

/** Makes one model call. The reply, its validated tool calls and its cost are stored in one transaction. */
export async function takeTurn(
  services: Services,
  { head, attempt }: { head: string; attempt: number },
): Promise<TurnResult> {
  const turn: Turn = { ...currentRun(), attempt, parentId: head };
  return withHeartbeats(() => withSlot(services, (tryAcquireSlot) => runTurn(services, turn, tryAcquireSlot)));
}

async function runTurn(services: Services, turn: Turn, tryAcquireSlot: TryAcquireSlot): Promise<TurnResult> {
  const start = await beginTurn(services, turn, tryAcquireSlot);
  if ('kind' in start) return start;

  const shouldAbort = (job: JobRow) => isAbandoned(job, turn);
  return watchingJob(services, turn.jobId, shouldAbort, async (signal) => {
    const asked = askWithinModelLimit(services, { start, turn, tryAcquireSlot }, signal);
    // A model that ignores the abort is left to finish. Its tokens are charged, and its reply is discarded.
    const answered = await untilAborted(asked, signal);
    services.shutdown.throwIfAborted();
    return answered?.value ?? STOPPED;
  });
}

/** If the model has a concurrency limit, waits for a free slot first. */
async function askWithinModelLimit(
  services: Services,
  { start, turn, tryAcquireSlot }: { start: StartedTurn; turn: Turn; tryAcquireSlot: TryAcquireSlot },
  signal: AbortSignal,
): Promise<TurnResult | undefined> {
  const { model } = start.agent.info;
  const limit = services.config.concurrency.models.get(model ?? '');
  if (!limit) return askModel(services, start, turn, signal);

  const waiting = new AbortController();
  const detachers = [signal, services.draining].map((source) => abortWith(source, waiting));
  const asking = { model, limit, userId: start.job.userId, signal: waiting.signal };
  const called = await withinModelLimit(services, asking, async () => {
    // Check again, because the job may have been paused or reached a cap during the wait.
    const now = await beginTurn(services, turn, tryAcquireSlot);
    return { result: 'kind' in now ? now : await askModel(services, now, turn, signal) };
  }).finally(() => detachers.forEach((detach) => detach()));
  return called || signal.aborted ? called?.result : requeueTurn(services, turn);
}

async function askModel(
  services: Services,
  start: StartedTurn,
  turn: Turn,
  signal: AbortSignal,
): Promise<TurnResult | undefined> {
  const { agent, job, policy } = start;
  for (const feature of services.features) await feature.tools?.beforeTurn?.(agent, job, signal);
  const tools = await jobTools(services, services.db, job);
  const offered = tools.filter((tool) => policy.offers(tool));
  const prompt = await preparePrompt(services, { agent, job, tools: offered, head: turn.parentId, signal });
  const answer =
    'failure' in prompt
      ? { failure: prompt.failure, workMs: 0 }
      : await requestReply(services, start, { ...prompt, tools, offered }, signal);

  return commitWithRetries(services, turn.jobId, async (sql, locked) => {
    await chargeModelCall(sql, locked, agent, answer);
    const settled = signal.aborted ? STOPPED : await findTurnResult(sql, locked, turn);
    // A provider's cooldown applies even if an interrupt has abandoned the call that received it.
    const mustCoolDown = 'failure' in answer && answer.failure.cooldownMs && isCurrentAttempt(locked, turn);
    if (settled && !mustCoolDown) return settled;

    if ('failure' in answer) {
      if (answer.failure === OUT_OF_TIME) {
        await logProgress(sql, locked, 'reply_cut_off', OUT_OF_TIME.what);
        return STOPPED;
      }
      if (answer.failure.code === 'model_context_full')
        await update(sql, 'jobs', locked, { windowTokens: smallerWindow(prompt.tokens, answer.failure.windowTokens) });
      return recordFailure(sql, locked, agent, answer.failure);
    }
    const head = await insertReply(sql, locked, answer.reply);
    await insertCalls(sql, locked.id, head, answer.calls);
    return toReplyResult(head, answer.reply, answer.calls, tools);
  });
}

type Answer = ModelSpend & ({ reply: Reply; calls: NewCall[] } | { failure: ModelFailure });

/** Calls the model, and validates its tool calls or its final answer. */
async function requestReply(
  services: Services,
  { agent, job, policy }: StartedTurn,
  { system, transcript, closing, record, tools, offered }: Prompt & Record<'tools' | 'offered', ReadyTool[]>,
  signal: AbortSignal,
): Promise<Answer> {
  const { callModel, validateCall, checkReply } = turnCode(services, job);
  const reading = needsResultReader(offered, transcript) ? [resultReader(services)] : [];
  const deltas = deltaSender(services.db, job.id, { turn: job.turns + 1, attempt: job.attempt });
  const answer = await callModel({
    agent,
    instructions: system,
    tools: [...offered, ...reading],
    transcript,
    closing,
    env: services.env,
    signal,
    onDelta: deltas.add,
  });
  const spend = { usage: answer.usage, workMs: answer.workMs };
  await deltas.close();
  if ('failure' in answer) return answer;

  const { parts, request } = answer;
  // Waiting for a person first saves the job's workspace, which is slow. So `runCall` looks for a standing rule before that.
  const validation = { tools: [...tools, ...reading], policy, mayAskDirectly: !agent.environment };
  try {
    const calls = await Promise.all(callsOf(parts).map((part, position) => validateCall(validation, part, position)));
    const { messages } = transcript;
    const names = [...offered, ...reading].map(({ name }) => name);
    const checked = await checkReply(parts, { output: agent.output, tools: names, messages });
    const error = invalidAnswerError(checked, messages);
    if (error) return { ...spend, failure: permanentFailure(error.code, error.what, error.fix) };
    return { ...spend, reply: { parts, request, ...checked, ...record }, calls };
  } catch (error) {
    // The reply must be charged, even if a stopping worker or an outage keeps its schemas from running.
    if (!services.draining.aborted && !isOutage(error)) throw error;
    return {
      ...spend,
      failure: transientFailure('worker_lost', 'the worker or its database was lost after the model call'),
    };
  }
}

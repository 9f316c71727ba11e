// The transaction that records how a run ended.
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { codeOf, messageOf } from '../../core/kernel/base/errors.js';
import { isDeeperThan, type Json } from '../../core/kernel/base/json.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import { shorten } from '../../core/kernel/base/text.js';
import type { JobError } from '../../core/kernel/jobs/jobs.js';
import { parseTypedAnswer } from '../../core/kernel/turns/answers.js';
import { markHandled, takeBackStartedCalls } from '../../store/harnesses/calls.js';
import { endRun, isCurrentRun } from '../../store/harnesses/jobs.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { listOpenCalls } from '../../store/kernel/calls/calls.js';
import { addSpend, countTurn } from '../../store/kernel/jobs/budgets.js';
import { beginEnding } from '../../store/kernel/jobs/endings.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import { appendLog, logProgress } from '../../store/kernel/jobs/log.js';
import { appendEntry } from '../../store/kernel/turns/transcript.js';
import { closeTries } from '../../store/kernel/user-code/tries.js';
import { checkText } from './messages.js';
import { skipCalls } from './own-tools.js';
import type { Run } from './run.js';
import { HARNESS_STEP } from './starts.js';

export interface Answer {
  text: string;
  /** Set if the answer is not just its text. */
  output?: Json;
  /** The harness has said this text already. */
  isLogged: boolean;
}

export interface RunEnd {
  /** Undefined if the run was stopped. */
  outcome: Answer | JobError | undefined;
  workMs: number;
}

/** Reads what `run` returned. With nothing, the answer is the last thing that it said. */
export async function toAnswer({ output }: ReadyAgent, value: unknown, lastSaid = ''): Promise<Answer | JobError> {
  if (isDeeperThan(value, LIMITS.nesting))
    throw new Error(`its answer has more than ${LIMITS.nesting} levels of nesting`);
  const given = value ?? lastSaid;
  const text = typeof given === 'string' ? given : JSON.stringify(given);
  checkText("A harness's answer", text);
  const answer = { text, isLogged: text === lastSaid };
  if (!output) return typeof given === 'string' ? answer : { ...answer, output: JSON.parse(text) as Json };

  const { problem, output: parsed } = await parseTypedAnswer(output, text);
  if (problem === undefined) return { ...answer, output: parsed };
  const message = `the harness's answer did not match the agent's output (${problem}). Fix either, then retry the job.`;
  return { code: 'invalid_output', message };
}

/** A `LongwatchError` keeps its code. It is known by its name, because a config may have loaded another copy of the class. */
export function toJobError(error: unknown): JobError {
  const [code, message] = [codeOf(error), shorten(messageOf(error), 2000)];
  if (error instanceof Error && error.name === 'LongwatchError' && typeof code === 'string') return { code, message };
  return { code: 'harness_failed', message: `the harness failed (${message}). Fix that, then retry the job.` };
}

export async function storeRunEnd(run: Run, sql: Sql, job: JobRow, { outcome, workMs }: RunEnd): Promise<void> {
  if (!(await isCurrentRun(sql, job.id, run.start.stored.run))) return;
  await takeBackStartedCalls(sql, job);
  await closeTries(sql, job, HARNESS_STEP);
  await addSpend(sql, job, { workMs });
  if (job.ending || job.runId !== run.start.job.runId) return endRun(sql, job);

  if (outcome && 'code' in outcome) await beginEnding(sql, job, { status: 'failed', error: outcome });
  else if (outcome) return storeAnswer(run, sql, job, outcome);
  else if (run.stopReason === 'parked' || run.stopReason === 'paused')
    await logProgress(sql, job, 'harness_stopped', 'The harness was stopped, so that the job waits without a worker.');
  await endRun(sql, job, run.stopReason === 'interrupted' ? run.heardMessages : undefined);
}

async function storeAnswer(run: Run, sql: Sql, job: JobRow, { text, output, isLogged }: Answer): Promise<void> {
  await skipCalls(run, sql, job, await listOpenCalls(sql, job), 'the harness answered without making this call again.');
  await markHandled(sql, job, 'all');
  await endRun(sql, job, run.heardMessages);
  if (job.turns === run.start.job.turns) await countTurn(sql, job);
  if (!isLogged) await appendLog(sql, job, { type: 'message', role: 'assistant', text, turn: job.turns });
  // A message that entered the transcript as the run returned still needs its answer.
  if (run.heardMessages === job.delivered)
    await appendEntry(sql, job, { v: 1, role: 'assistant', parts: [{ type: 'text', text }], output });
}

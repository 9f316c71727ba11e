// The user's code in a model turn: the model object, and the refinements and transforms of schemas. Each has its own time
// limit. Lost turns are counted in the job's `setback`, which commits before the next one starts.
import { notRun } from '../../../core/kernel/calls/results.js';
import { checkReply } from '../../../core/kernel/turns/answers.js';
import { callsOf } from '../../../core/kernel/turns/transcript.js';
import type { JobRow } from '../../../store/kernel/jobs/jobs.js';
import type { Services } from '../base/services.js';
import { validateCall } from '../calls/tools.js';
import { permanentFailure, transientFailure } from '../models/failures.js';
import type { ModelAnswer, ModelCall } from '../models/types.js';
import { callModelForJob } from '../turns/work-time.js';
import { runUserCode, valueOf } from './run.js';

interface TurnCode {
  callModel: (call: ModelCall) => Promise<ModelAnswer>;
  validateCall: typeof validateCall;
  checkReply: typeof checkReply;
}

/** The functions of the same names, each run through `runUserCode`. */
export function turnCode(services: Services, job: JobRow): TurnCode {
  const run = <T>(name: string, work: () => Promise<T>, { position = 0, stop = services.shutdown } = {}) => {
    const use = { agent: job.agent, name, subject: `${job.id} ${position}`, jobId: job.id };
    return runUserCode(services, { ...use, lost: job.setback?.lost ?? 0 }, { timeoutMs: null, stop }, work);
  };
  return {
    async callModel(call) {
      const outcome = await run('model', () => callModelForJob(services, job, call), { stop: call.signal });
      if (outcome.status === 'blocked')
        return { workMs: 0, failure: permanentFailure('code_crashed', outcome.error.message, 'Fix it') };
      if (outcome.status === 'stopped')
        return { workMs: 0, failure: transientFailure('worker_lost', 'the model call was not started') };
      return valueOf(outcome);
    },
    async validateCall(context, part, position) {
      const validate = () => validateCall(context, part, position);
      const tool = context.tools.find(({ name }) => name === part.tool);
      if (!tool) return validate();
      const outcome = await run(`tools.${tool.name}.input`, validate, { position });
      if (outcome.status !== 'blocked') return valueOf(outcome);
      const call = { id: part.callId, tool: tool.name, effect: tool.effect, gated: false };
      return {
        ...call,
        input: null,
        args: null,
        argsHash: null,
        result: notRun('invalid', `${outcome.error.message}.`),
      };
    },
    async checkReply(parts, asked) {
      const check = () => checkReply(parts, asked);
      if (!asked.output || callsOf(parts).length > 0) return check();
      const outcome = await run('output', check);
      return outcome.status === 'blocked' ? { problem: outcome.error.message } : valueOf(outcome);
    },
  };
}

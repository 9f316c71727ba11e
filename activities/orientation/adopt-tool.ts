// The tool with which an agent adopts a revision that it staged.
import { prepareTool, type ReadyTool } from '../../core/kernel/agents/config-tools.js';
import { defineTool } from '../../core/kernel/agents/definitions.js';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { notRunAgain } from '../../core/kernel/calls/call-state.js';
import { notRun, type CallResult } from '../../core/kernel/calls/results.js';
import { adoptInput, previewOfAdoption, STEERING_TOOLS } from '../../core/orientation/self-steering.js';
import type { Database } from '../../store/kernel/base/database.js';
import { listDeniedCalls } from '../../store/kernel/calls/calls.js';
import { findJob } from '../../store/kernel/jobs/jobs.js';
import { adoptOrientation, listLiveOrientation } from '../../store/orientation/orientation.js';
import { checkAdoption, needsUser, planAdoption } from '../../store/orientation/self-steering.js';
import type { GuardedCall } from '../kernel/base/services.js';
import { runOnce, withCode } from './run-once.js';

const INSISTS = 'An agent needs your approval to orient your other jobs, or to replace what a person set for this one.';

export function adoptTool(db: Database): ReadyTool {
  const tool = defineTool({
    description:
      'Make a revision that this job staged live from your next turn, and get a receipt. In the scope job, that needs nobody, ' +
      'unless it replaces what a person set. In the scope user, your user is asked. In the scope agent, only an admin can adopt it.',
    input: adoptInput,
    effect: 'idempotent',
    async preview(args, { jobId, idempotencyKey }) {
      const job = await findJob(db, jobId);
      if (!job) return undefined;
      const { revision } = await planAdoption(db, job, args, idempotencyKey);
      const live = (await listLiveOrientation(db, job)).find(({ scope }) => scope.kind === revision.scope.kind);
      return previewOfAdoption(revision, live);
    },
    run: (args, context) =>
      runOnce(db, context, async (sql, job) => {
        const { revision, adoption } = await planAdoption(sql, job, args, context.idempotencyKey);
        if (revision.scope.kind !== 'agent')
          return { status: 'adopted', receipt: await adoptOrientation(sql, adoption, { job }) };
        const note = revision.adoption
          ? 'An admin has adopted it.'
          : 'Nothing changes unless an admin adopts it. Go on with your task.';
        return { status: 'offered', revision: revision.id, note };
      }),
  });
  return { ...prepareTool(STEERING_TOOLS.adopt, tool, STEERING_TOOLS.adopt), insists: INSISTS };
}

/** Keeps the user from being asked about an adoption that would fail or was denied before, or without seeing its text. */
export async function objectToAdoption({ sql, job, call }: GuardedCall): Promise<CallResult | undefined> {
  const args = adoptInput.parse(call.args);
  // The kernel refuses only the very same arguments, and the model can vary `operationId`.
  const denied = (await listDeniedCalls(sql, job, call.tool)).find((each) => each.args?.revision === args.revision);
  if (denied?.result) return notRunAgain(call, denied.result);
  try {
    await checkAdoption(sql, job, await planAdoption(sql, job, args, call.id));
  } catch (error) {
    if (!(error instanceof LongwatchError)) throw error;
    return { status: 'error', text: `Error: ${withCode(error)}` };
  }
  return call.preview?.status === 'withheld' ? notRun('skipped', 'its text could not be shown. Ask again.') : undefined;
}

/** This depends on the stored revision's scope and on what it replaces, and not on anything that the model claims. */
export async function mayAdoptWithoutAsking({ sql, job, call }: GuardedCall): Promise<boolean> {
  // The call may have been made to a tool of this name that a deploy has since replaced.
  const args = adoptInput.safeParse(call.args).data;
  if (!args) return false;
  try {
    return !(await needsUser(sql, job, await planAdoption(sql, job, args, call.id)));
  } catch (error) {
    if (!(error instanceof LongwatchError)) throw error;
    return false;
  }
}

// The tools with which an agent reads and stages orientation.
import { z } from 'zod';
import { prepareTool, type ReadyTool } from '../../core/kernel/agents/config-tools.js';
import { defineTool } from '../../core/kernel/agents/definitions.js';
import { ORIENTATION_LIMITS } from '../../core/orientation/orientation.js';
import { SCOPE_KINDS, scopeOfJob, stageInput, STEERING_TOOLS } from '../../core/orientation/self-steering.js';
import type { Database } from '../../store/kernel/base/database.js';
import { findJob } from '../../store/kernel/jobs/jobs.js';
import { findOrientationHead } from '../../store/orientation/orientation.js';
import { listStagedByJob, stageAsJob } from '../../store/orientation/self-steering.js';
import { readLiveOrientation } from './live.js';
import { runOnce } from './run-once.js';

const { current, stage, adopt } = STEERING_TOOLS;

export function currentTool(db: Database): ReadyTool {
  const tool = defineTool({
    description:
      'Read your orientation: the steering texts that are added to your instructions. For each scope, it gives the head, ' +
      'the live text, and what this job has staged.',
    input: z.object({}),
    effect: 'read',
    async run(_, { jobId }) {
      const job = await findJob(db, jobId);
      if (!job) throw new Error('the job was deleted.');
      // Read the heads first. If one moves meanwhile, adopting on it is a conflict, and replaces no text unseen.
      const heads = await Promise.all(SCOPE_KINDS.map((kind) => findOrientationHead(db, scopeOfJob(kind, job))));
      const [live, staged] = await Promise.all([readLiveOrientation(db, job), listStagedByJob(db, job)]);
      const describe = (kind: string, at: number) => {
        const sent = live.find(({ scope }) => scope.kind === kind);
        const writtenBy = sent?.authorJob ? 'an agent' : 'a person';
        return {
          head: heads[at]?.head,
          live: sent ? { revision: sent.id, mode: sent.mode, writtenBy, text: sent.text } : null,
          staged: staged.filter(({ scope }) => scope.kind === kind).map(({ id, parent }) => ({ revision: id, parent })),
        };
      };
      return Object.fromEntries(SCOPE_KINDS.map((kind, at) => [kind, describe(kind, at)]));
    },
  });
  return prepareTool(current, tool, current);
}

export function stageTool(db: Database): ReadyTool {
  const tool = defineTool({
    description:
      `Store a revision of your orientation, for ${adopt} to make live. With the scope agent, this offers it to the admins, ` +
      'so keep private matters out. An orientation gives you no tool, permission or budget. ' +
      `A job may stage ${ORIENTATION_LIMITS.revisionsPerJob} revisions.`,
    input: stageInput,
    effect: 'idempotent',
    approval: false,
    run: (args, context) =>
      runOnce(db, context, async (sql, job) => {
        const { id, parent } = await stageAsJob(sql, job, args);
        return { status: args.scope === 'agent' ? 'offered' : 'staged', revision: id, scope: args.scope, parent };
      }),
  });
  return prepareTool(stage, tool, stage);
}

import { z } from 'zod';
import {
  applyChanges,
  ATTEMPT_LIMITS,
  fallbackTemplates,
  problemWithChange,
} from '../../core/maintenance/attempts/candidates.js';
import { defineTool, type Tool } from '../../core/kernel/agents/definitions.js';
import { normalizeLineEnds, shorten } from '../../core/kernel/base/text.js';
import { saveAttempt } from '../../store/maintenance/attempts.js';
import type { Services } from '../kernel/base/services.js';
import { onAttempt, type Attempt } from './attempts.js';

const path = z.string().describe('instructions.md, templates/<name>.md or skills/<name>/<file>');

function read({ row, target, base }: Attempt, wanted: string): string {
  const files = { ...fallbackTemplates(target.release), ...applyChanges(base, row.workspace.changes) };
  const text = Object.hasOwn(files, wanted) ? files[wanted] : undefined;
  if (text === undefined)
    throw new Error(`there is no ${shorten(wanted, 200)}. The files are ${Object.keys(files).join(', ')}`);
  return text;
}

export function readTool(services: Services): Tool {
  return defineTool({
    description: 'Read a file of your candidate. It begins as a copy of the active release.',
    input: z.object({ path }),
    effect: 'read',
    run: (args, { jobId }) => onAttempt(services, jobId, async (attempt) => read(attempt, args.path)),
  });
}

export function writeTool(services: Services): Tool {
  return defineTool({
    description: 'Write a file of your candidate. No job sees it until it is activated.',
    input: z.object({
      path,
      text: z.string().nullable().describe('Null removes the file'),
      replace: z
        .string()
        .min(1)
        .optional()
        .describe('A passage that occurs once, which text replaces. Without it, text is the whole file'),
    }),
    effect: 'idempotent',
    approval: false,
    run: (args, { jobId, idempotencyKey }) =>
      onAttempt(services, jobId, async (attempt) => {
        const { sql, row, target } = attempt;
        const { changes, calls } = row.workspace;
        const done = `${args.path} is ${args.text === null && !args.replace ? 'removed' : 'written'}.`;
        if (calls.includes(idempotencyKey)) return done;

        const whole =
          args.replace === undefined ? args.text : replaced(read(attempt, args.path), args.replace, args.text ?? '');
        // Normalised as a file read from disk would be, so that an exported release keeps its id.
        const text = typeof whole === 'string' ? normalizeLineEnds(whole.replace(/^\uFEFF+/, '')) : null;
        const problem = problemWithChange(target.release, args.path, text);
        if (problem) throw new Error(problem);
        const next = { ...changes, [args.path]: text };
        if (JSON.stringify(next).length > ATTEMPT_LIMITS.workspaceChars)
          throw new Error(`the files that you change may have ${ATTEMPT_LIMITS.workspaceChars} characters in all`);
        await saveAttempt(sql, { ...row, workspace: { changes: next, calls: [...calls, idempotencyKey] } });
        return done;
      }),
  });
}

function replaced(text: string, passage: string, replacement: string): string {
  const parts = text.split(passage);
  if (parts.length !== 2) throw new Error(`replace must occur once in the file, and occurs ${parts.length - 1} times`);
  return parts.join(replacement);
}

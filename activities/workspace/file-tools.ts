import { z } from 'zod';
import { defineTool, type Tool, type ToolContext } from '../../core/kernel/agents/definitions.js';
import { pathSchema as path, ROOT } from '../../core/workspace/paths.js';
import type { FileToolName, WorkspaceLimits } from '../../core/workspace/config.js';
import { changeOnce } from '../../store/kernel/calls/change-once.js';
import type { BaseServices } from '../kernel/base/services.js';
import { editFile, listFolder, readFile, removeEntry, writeFile, type Files } from './files.js';
import { makeSaveCheck, pollWorkspace } from './locking.js';

const text = z.string().refine((value) => value.isWellFormed(), 'must be valid Unicode');
const encoding = z.enum(['utf8', 'base64']).optional().describe('base64 for a binary file');

/** File tools work on the files in Postgres and never on a disk, so no link or process can redirect them. */
export function fileTools(base: BaseServices, limits: WorkspaceLimits, timeoutMs: number): Record<FileToolName, Tool> {
  const timeout = `${timeoutMs}ms`;
  const reads = { effect: 'read', timeout } as const;
  const changes = { effect: 'idempotent', approval: false, timeout } as const;

  function reading<Args>(work: (files: Files, args: Args) => Promise<string>) {
    return (args: Args, { jobId, signal }: ToolContext) => {
      const isSaved = makeSaveCheck({ mustLeave: false });
      return pollWorkspace(base, { jobId, signal }, async (sql, workspace) =>
        (await isSaved(sql, workspace)) ? work({ sql, jobId, limits }, args) : undefined,
      );
    };
  }

  function changing<Args>(work: (files: Files, args: Args) => Promise<string>) {
    return (args: Args, { jobId, signal, idempotencyKey }: ToolContext) => {
      const isSaved = makeSaveCheck({ mustLeave: false });
      return pollWorkspace(base, { jobId, signal }, async (sql, workspace) => {
        // A running command may be changing the same file.
        if (workspace.busy || !(await isSaved(sql, workspace))) return undefined;
        return changeOnce(sql, { jobId, idempotencyKey }, () => work({ sql, jobId, limits }, args));
      });
    };
  }

  return {
    workspace_read: defineTool({
      ...reads,
      description: 'Read a file in your workspace, whole or some lines of it.',
      input: z.object({
        path,
        fromLine: z.int().positive().optional().describe('The first line is 1'),
        lines: z.int().positive().optional(),
        encoding,
      }),
      run: reading(readFile),
    }),
    workspace_write: defineTool({
      ...changes,
      description: `Create or replace a file in your workspace, and the folders above it. At most ${limits.maxFileBytes} bytes.`,
      input: z.object({ path, content: text, encoding, executable: z.boolean().optional() }),
      run: changing(writeFile),
    }),
    workspace_edit: defineTool({
      ...changes,
      description: 'Replace exact text in a file in your workspace. It must occur once, unless all is true.',
      input: z.object({ path, oldText: text.min(1), newText: text, all: z.boolean().optional() }),
      run: changing(editFile),
    }),
    workspace_list: defineTool({
      ...reads,
      description: 'List a folder of your workspace, by default the top one.',
      input: z.object({ path: path.default(ROOT), recursive: z.boolean().optional() }),
      run: reading(listFolder),
    }),
    workspace_delete: defineTool({
      ...changes,
      description: 'Delete a file, a link or a folder in your workspace. A folder that is not empty needs recursive.',
      input: z.object({ path, recursive: z.boolean().optional() }),
      run: changing(removeEntry),
    }),
  };
}

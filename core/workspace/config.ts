import { z } from 'zod';
import { approvalOption, fields, switchable } from '../kernel/agents/config-fields.js';
import type { Tool } from '../kernel/agents/definitions.js';
import { duration, toMs, type Duration } from '../kernel/base/durations.js';

const MIB = 1024 * 1024;

export interface WorkspaceLimits {
  /** The largest file that is saved. Default 10 MiB. */
  maxFileBytes: number;
  /** All files together. Default 100 MiB. */
  maxTotalBytes: number;
  /** Files, folders and links together. Default 10,000. */
  maxFiles: number;
}

export interface Shell {
  /** As for any tool. By default every command waits for a person. */
  approval?: Tool['approval'];
  /** How long a command may run before it is ended. Default `'5m'`. */
  timeout?: Duration;
  /** How much of a command's output is kept: its start and its end. Default 1 MiB. */
  maxOutputBytes?: number;
  /** Gives a confined shell the worker's network. An unconfined one always has it. Default false. */
  network?: boolean;
  /** Variables for commands, which get none of the worker's. The model can read them. */
  env?: Record<string, string>;
  /** Where bubblewrap does not work, the worker refuses to start. By default it warns, and runs commands unconfined. */
  requireConfinement?: boolean;
}

export type Workspace = boolean | (Partial<WorkspaceLimits> & { shell?: boolean | Shell });

export interface ReadyShell extends Required<Omit<Shell, 'approval' | 'timeout'>> {
  approval: Tool['approval'];
  timeoutMs: number;
}

export interface ReadyWorkspace extends WorkspaceLimits {
  shell: ReadyShell | undefined;
}

const upTo = (max: number) => z.int().min(1).max(max).optional();

const shellSchema = fields(
  {
    approval: approvalOption,
    timeout: duration('1ms', '12h').optional(),
    maxOutputBytes: upTo(16 * MIB),
    network: z.boolean().optional(),
    env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string().regex(/^[^\0]*$/, 'must not hold NUL')).optional(),
    requireConfinement: z.boolean().optional(),
  },
  "true, false or an object such as { timeout: '1m' }",
);

export const workspaceSchema = switchable(
  fields(
    {
      shell: switchable(shellSchema),
      maxFileBytes: upTo(64 * MIB),
      maxTotalBytes: upTo(1024 * MIB),
      maxFiles: upTo(100_000),
    },
    'true, false or an object such as { shell: true }',
  ),
);

export function prepareWorkspace(workspace: Workspace | undefined): ReadyWorkspace | undefined {
  if (!workspace) return undefined;
  const given = workspace === true ? {} : workspace;
  const { shell, maxFileBytes = 10 * MIB, maxTotalBytes = 100 * MIB, maxFiles = 10_000 } = given;
  return {
    maxFileBytes,
    maxTotalBytes,
    maxFiles,
    shell: shell ? prepareShell(shell === true ? {} : shell) : undefined,
  };
}

function prepareShell(shell: Shell): ReadyShell {
  return {
    approval: shell.approval,
    timeoutMs: toMs(shell.timeout ?? '5m'),
    maxOutputBytes: shell.maxOutputBytes ?? MIB,
    network: shell.network ?? false,
    env: shell.env ?? {},
    requireConfinement: shell.requireConfinement ?? false,
  };
}

const FILE_TOOLS = [
  'workspace_read',
  'workspace_write',
  'workspace_edit',
  'workspace_list',
  'workspace_delete',
] as const;
export type FileToolName = (typeof FILE_TOOLS)[number];

export const SHELL_TOOL = 'workspace_shell';

export function workspaceToolNames({ shell }: ReadyWorkspace): string[] {
  return shell ? [...FILE_TOOLS, SHELL_TOOL] : [...FILE_TOOLS];
}

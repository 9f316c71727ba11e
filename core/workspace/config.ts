import { z } from 'zod';
import { approvalOption, fields, switchable } from '../kernel/agents/config-fields.js';
import type { Tool } from '../kernel/agents/definitions.js';
import { duration, toMs, type Duration } from '../kernel/base/durations.js';
import { environmentSchema, type Environment } from './environment.js';

const MIB = 1024 * 1024;

export interface WorkspaceLimits {
  /** The largest file that is saved, in bytes. @default 10 MiB */
  maxFileBytes: number;
  /** The most bytes that are saved, over all files. @default 100 MiB */
  maxTotalBytes: number;
  /** The most files, folders and links that are saved. @default 10_000 */
  maxFiles: number;
}

export interface Shell {
  /** Whether a command waits for approval, as for any tool. @default true */
  approval?: Tool['approval'];
  /** How long a command may run before it is ended. @default '5m' */
  timeout?: Duration;
  /** How much of a command's output is kept. The middle of a longer output is dropped. @default 1 MiB */
  maxOutputBytes?: number;
  /** Lets a confined shell use the worker's network. An unconfined shell always can. @default false */
  network?: boolean;
  /** Variables for commands, which get none of the worker's. The model can read them. @default none */
  env?: Record<string, string>;
  /**
   * Makes the worker refuse to start where bubblewrap does not work. Without this, the worker warns and runs commands
   * unconfined.
   * @default false
   */
  requireConfinement?: boolean;
  /**
   * Where commands run, such as `sshEnvironment({ … })`. `network` and `requireConfinement` do not apply to it.
   * @default the worker's own machine
   */
  environment?: Environment;
}

export type Workspace =
  | boolean
  | (Partial<WorkspaceLimits> & {
      /** Gives the agent the tool `workspace_shell`, which runs commands in the folder. @default false */
      shell?: boolean | Shell;
    });

export interface ReadyShell extends Required<Omit<Shell, 'approval' | 'timeout' | 'environment'>> {
  environment: Environment | undefined;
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
    environment: environmentSchema.optional(),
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
  const {
    approval,
    timeout = '5m',
    maxOutputBytes = MIB,
    environment,
    // Longwatch cannot take the network away from another machine, so it assumes that commands there have one.
    network = environment !== undefined,
    env = {},
    requireConfinement = false,
  } = shell;
  return { approval, timeoutMs: toMs(timeout), maxOutputBytes, network, env, requireConfinement, environment };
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

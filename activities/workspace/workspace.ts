import { z } from 'zod';
import { configError } from '../../core/kernel/agents/config-fields.js';
import { defineTool, type Tool } from '../../core/kernel/agents/definitions.js';
import type { JobEnvironment } from '../../core/kernel/agents/environments.js';
import { SHELL_TOOL, type ReadyShell, type ReadyWorkspace } from '../../core/workspace/config.js';
import type { Environment } from '../../core/workspace/environment.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { hasSuspendedInstance } from '../../store/workspace/instances.js';
import type { BaseServices } from '../kernel/base/services.js';
import { destroyLostInstances } from './clean-up.js';
import { fileTools } from './file-tools.js';
import type { ShellSetup } from './leased-folder.js';
import type { LeasedFolders } from './leased-folders.js';
import { localEnvironment } from './local/environment.js';
import { findConfinement, unconfinedWarning, type Confinement } from './local/sandbox.js';
import { makeSaveCheck, pollWorkspace } from './locking.js';

/** The time that a call gets for loading and saving, on top of the commands that it runs or waits for. */
const SAVING_MS = 300_000;

/** A job's files in Postgres, and an instance of the shell's environment for as long as the shell needs one. */
export async function openWorkspace(
  base: BaseServices,
  folders: LeasedFolders,
  workspace: ReadyWorkspace,
  path: string,
): Promise<JobEnvironment> {
  const { shell } = workspace;
  const isRemote = shell?.environment !== undefined;
  const setup = shell && setUpShell(base, workspace, shell.environment ?? (await confine(base, shell, path)));
  return {
    tools: workspaceTools(base, folders, workspace, setup),
    async suspend(jobId, signal) {
      const isMet = makeSaveCheck({ mustLeave: true });
      await pollWorkspace(base, { jobId, signal }, async (sql, row) => (await isMet(sql, row)) || undefined);
      if (isRemote) await destroyLostInstances(base, jobId, signal);
    },
    // A local folder is restored by the next command, on whichever worker that reaches. File tools need none.
    async restore(jobId, signal) {
      const isSuspended = async (sql: Sql) => isRemote && (await hasSuspendedInstance(sql, jobId));
      if ((await pollWorkspace(base, { jobId, signal }, isSuspended)) && setup) await folders.restore(setup, jobId);
    },
  };
}

/** `place` is the config's environment, or else how commands are confined on this machine. */
export function setUpShell(
  base: BaseServices,
  workspace: ReadyWorkspace,
  place: Environment | Confinement,
): ShellSetup | undefined {
  const { shell } = workspace;
  if (!shell) return undefined;
  const common = { limits: workspace, shell, waitMs: waitMsOf(base, workspace) };
  if ('create' in place) return { ...common, environment: place, unconfinedWarning: undefined };
  const environment = localEnvironment({ env: base.env, confinement: place, network: shell.network });
  return { ...common, environment, unconfinedWarning: 'problem' in place ? unconfinedWarning(place) : undefined };
}

/** A call may have to wait for another call's command, and then for a dead worker's lease to expire. */
function waitMsOf({ config }: BaseServices, { shell }: ReadyWorkspace): number {
  return (shell?.timeoutMs ?? 0) + config.heartbeatMs + SAVING_MS;
}

/** Building the tools has no side effects, so release checks can call this just to read their definitions. */
export function workspaceTools(
  base: BaseServices,
  folders: LeasedFolders,
  workspace: ReadyWorkspace,
  setup: ShellSetup | undefined,
): Record<string, Tool> {
  const tools: Record<string, Tool> = fileTools(base, workspace, waitMsOf(base, workspace));
  if (setup) tools[SHELL_TOOL] = shellTool(folders, setup);
  return tools;
}

async function confine({ env, log }: BaseServices, shell: ReadyShell, path: string): Promise<Confinement> {
  const confinement = await findConfinement(env, shell);
  if ('bwrap' in confinement) return confinement;
  if (shell.requireConfinement) {
    const remedy = 'Run this worker on Linux, with bubblewrap installed and user namespaces allowed.';
    throw configError(`${path}.shell.requireConfinement`, `${confinement.problem}. ${remedy}`);
  }
  log.warn(`shell_unconfined: ${path}.shell: ${unconfinedWarning(confinement)} Set requireConfinement to refuse this.`);
  return confinement;
}

const shellInput = z.object({
  command: z
    .string()
    .min(1)
    .max(32_000)
    .refine((command) => !command.includes('\0') && command.isWellFormed(), 'must be valid Unicode without NUL'),
});

function shellTool(folders: LeasedFolders, setup: ShellSetup): Tool {
  const { approval, timeoutMs, network } = setup.shell;
  const tool = defineTool({
    // The description depends only on the config, so that it is the same on every worker.
    description: [
      'Run a shell command in your workspace folder. What it leaves there is saved, and nothing else is.',
      `It has no input, and is ended after ${timeoutMs / 1000} s.${network ? '' : ' Expect no network.'}`,
      'Processes left in the background may be ended before your next call, and later commands may not see them:',
      'start a server and use it in one command.',
    ].join(' '),
    input: shellInput,
    effect: 'write',
    untrusted: network,
    timeout: `${setup.waitMs + timeoutMs + SAVING_MS}ms`,
    run: ({ command }, ctx) => folders.run(setup, command, ctx),
  });
  return { ...tool, approval };
}

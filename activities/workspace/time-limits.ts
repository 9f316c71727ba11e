// The calls that a lease makes to an environment, which may be the user's own code. Each has a time limit.
import { abortWith, runLimited, untilAborted, within } from '../../core/kernel/base/timeouts.js';
import { slice } from '../../core/kernel/base/text.js';
import type { ReadyShell } from '../../core/workspace/config.js';
import type { CommandResult, EnvironmentInstance } from '../../core/workspace/environment.js';
import type { InstanceFiles } from './working-copy.js';

/** For one call that is not a command. */
const STEP_LIMIT_MS = 120_000;
/** How long an environment gets to end a command, after the command's time limit and after an abort. */
const STOP_LIMIT_MS = 15_000;
/** Room for an environment's own notes in a command's output. */
const NOTE_CHARS = 500;

/** Throws if `work` takes over `limitMs`, or `stop` aborts first. */
export async function limited<T>(
  work: (signal: AbortSignal) => Promise<T>,
  stop: AbortSignal,
  limitMs = STEP_LIMIT_MS,
): Promise<T> {
  stop.throwIfAborted();
  const ended = await runLimited(work, limitMs, stop);
  if (ended.status !== 'returned') throw ended.error;
  return ended.value;
}

export function limitedFiles(instance: EnvironmentInstance, stop: AbortSignal): InstanceFiles {
  return {
    listFiles: (maxEntries) => limited(() => instance.listFiles(maxEntries), stop),
    readFile: (path, maxBytes) => limited(() => instance.readFile(path, maxBytes), stop),
    writeFile: (file) => limited(() => instance.writeFile(file), stop),
    removeFile: (path) => limited(() => instance.removeFile(path), stop),
  };
}

/** Runs a command, and holds the shell's limits even if the environment does not. Throws if the outcome is unknown. */
export async function runCommand(
  instance: EnvironmentInstance,
  command: string,
  { env, timeoutMs, maxOutputBytes }: ReadyShell,
  stop: AbortSignal,
): Promise<CommandResult> {
  const abort = new AbortController();
  const { signal } = abort;
  const detach = abortWith(stop, abort);
  const timer = setTimeout(() => abort.abort(), timeoutMs + STOP_LIMIT_MS);
  try {
    const running = instance.run({ command, env, timeoutMs, maxOutputBytes, signal });
    const result = (await untilAborted(running, signal))?.value ?? (await within(STOP_LIMIT_MS, () => running));
    const isOverdue = signal.aborted && !stop.aborted;
    return {
      ...result,
      output: bounded(result.output, maxOutputBytes),
      exceeded: isOverdue ? 'time' : result.exceeded,
    };
  } finally {
    clearTimeout(timer);
    detach();
  }
}

function bounded(output: string, max: number): string {
  if (output.length <= max + NOTE_CHARS) return output;
  const half = Math.ceil(max / 2);
  const end = output.slice(-half).toWellFormed();
  return `${slice(output, 0, half)}\n[The middle of the output is left out: the limit is ${max} bytes.]\n${end}`;
}

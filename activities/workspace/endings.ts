import type { ReadyShell } from '../../core/workspace/config.js';
import type { CommandResult } from '../../core/workspace/environment.js';

/** Tells the model how a command ended. If Longwatch ended it, `stop` has the reason. */
export function describeEnding({ exitCode, exceeded }: CommandResult, stop: AbortSignal, shell: ReadyShell): string {
  if (exitCode !== undefined && !exceeded) return `Exit code ${exitCode}`;
  const maxBytes = shell.environment?.maxMemoryBytes;
  const limits = {
    time: `it ran for its limit of ${shell.timeoutMs / 1000} s`,
    memory: `the workspace's processes passed their memory limit${maxBytes ? ` of ${maxBytes} bytes` : ''}`,
  };
  const why = exceeded ? limits[exceeded] : stop.aborted ? String(stop.reason) : 'its shell was killed';
  return `The command was ended, because ${why}. What it did until then stands.`;
}

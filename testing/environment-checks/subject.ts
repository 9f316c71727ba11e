// What the checks are given, and the steps that they share.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CommandRequest, CommandResult } from '../../core/workspace/environment.js';
import type { Environment, EnvironmentFile, EnvironmentInstance } from '../../core/workspace/environment.js';

export interface Subject {
  environment: Environment;
  /** A new instance, and its id. */
  instance: EnvironmentInstance;
  id: string;
  /** Aborts when the check has taken too long. */
  signal: AbortSignal;
  /** An id for a further instance, which is destroyed after the check. */
  newInstanceId: () => string;
  /** The same environment, as another worker would have it. */
  otherWorker: () => Promise<Environment>;
}

export type Check = (subject: Subject) => Promise<void>;

export function run(
  instance: EnvironmentInstance,
  command: string,
  options: Partial<CommandRequest> = {},
): Promise<CommandResult> {
  const { signal } = new AbortController();
  return instance.run({ command, env: {}, timeoutMs: 60_000, maxOutputBytes: 100_000, signal, ...options });
}

/** The output of a command that must succeed. */
export async function outputOf(instance: EnvironmentInstance, command: string): Promise<string> {
  const { exitCode, output } = await run(instance, command);
  assert.equal(exitCode, 0, `\`${command}\` must succeed. Its output: ${output}`);
  return output;
}

export function fileWith(path: string, content: string | Uint8Array, more: Partial<EnvironmentFile> = {}) {
  return { path, kind: 'file', content: Buffer.from(content), executable: false, ...more } satisfies EnvironmentFile;
}

export async function textOf(instance: EnvironmentInstance, path: string): Promise<string | undefined> {
  const content = await instance.readFile(path, 1_000_000);
  return content && Buffer.from(content).toString();
}

export async function waitForFile({ instance, signal }: Subject, path: string): Promise<void> {
  while ((await textOf(instance, path)) === undefined) await sleep(50, undefined, { signal });
}

/** Shell text that leaves a process in the background, and waits until it runs. It makes a file grow, for a minute. */
export function startTicker(file: string): string {
  const ticker = `trap '' HUP INT TERM; for i in $(seq 1200); do echo >> ${file}; sleep 0.05; done`;
  return `( (${ticker}) >/dev/null 2>&1 & ); until [ -s ${file} ]; do sleep 0.05; done`;
}

export async function assertTickerEnded(instance: EnvironmentInstance, file: string, message: string): Promise<void> {
  const before = await textOf(instance, file);
  assert.ok(before, 'the background process must have started');
  await sleep(400);
  assert.equal((await textOf(instance, file))?.length, before.length, message);
}

import assert from 'node:assert/strict';
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import postgres from 'postgres';
import { type ErrorCode, LongwatchError } from '../../core/kernel/base/errors.js';
import { readJson } from '../../workers/local/files.js';
import { isRunning, ProcessIdentity } from '../../activities/kernel/processes/table.js';
import { type LocalStackOptions, startLocalStack } from '../../workers/local/stack.js';

/** Addresses that keep a server from being started. Nothing connects to them. */
export const NO_TEMPORAL = { TEMPORAL_ADDRESS: 'temporal.invalid:7233' };
export const NO_POSTGRES = { DATABASE_URL: 'postgres://postgres.invalid/longwatch' };

export function envWith(changes: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  return { ...process.env, TEMPORAL_ADDRESS: undefined, DATABASE_URL: undefined, ...changes };
}

/** Makes folders, stacks, connections and processes, and removes them after the enclosing `describe`. */
export function useSandbox() {
  const cleanups: (() => unknown)[] = [];
  after(async () => {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  });

  return {
    /** A folder that only we may enter, with a space in its path. */
    folder(): string {
      const folder = mkdtempSync(join(tmpdir(), 'longwatch test '));
      cleanups.push(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
      return folder;
    },

    async start(dataDir: string, env: NodeJS.ProcessEnv, options: Partial<LocalStackOptions> = {}) {
      const stack = await startLocalStack({
        dataDir,
        env: envWith(env),
        ui: false,
        preferUsualPorts: false,
        ...options,
      });
      cleanups.push(stack.stop);
      return stack;
    },

    connect(url: string, options: Parameters<typeof postgres>[1] = {}) {
      const sql = postgres(url, { onnotice: () => {}, ...options });
      cleanups.push(() => sql.end({ timeout: 0 }));
      return sql;
    },

    /** Runs a program of this folder in a process group of its own, as a terminal would. */
    run(program: string, args: string[], env: NodeJS.ProcessEnv = {}) {
      const path = fileURLToPath(new URL(program, import.meta.url));
      const child = spawn(process.execPath, ['--import', 'tsx', path, ...args], {
        env: envWith(env),
        stdio: ['pipe', 'pipe', 'inherit'],
        detached: true,
      });
      cleanups.push(() => kill(child));
      const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
      const nextLine = async (): Promise<string> => {
        const line = await lines.next();
        assert.ok(!line.done, `${program} ended without a word`);
        return line.value;
      };
      return { child, nextLine };
    },
  };
}

export async function kill(child: ChildProcess): Promise<void> {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill('SIGKILL');
  await once(child, 'exit');
}

export async function until(what: string, condition: () => unknown): Promise<void> {
  const deadline = Date.now() + 45_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
    await delay(10);
  }
}

/** The live processes that stacks on this data folder have started. */
export function runningIn(dataDir: string): ProcessIdentity[] {
  const folder = join(dataDir, 'processes');
  return readdirSync(folder)
    .flatMap((file) => readJson(join(folder, file), ProcessIdentity) ?? [])
    .filter(isRunning);
}

/** Writes a shell script that stands in for a program, and returns the folder that holds it. */
export function fakeProgram(folder: string, name: string, script: string): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
  return folder;
}

export function failsWith(code: ErrorCode, pattern: RegExp): (error: unknown) => true {
  return (error) => {
    assert.ok(error instanceof LongwatchError, String(error));
    assert.equal(error.code, code, error.message);
    assert.match(error.message, pattern);
    assert.doesNotMatch(error.message, /\n/);
    return true;
  };
}

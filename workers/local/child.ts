import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { messageOf } from '../../core/kernel/base/errors.js';
import { endProcess, identify, type ProcessIdentity } from './processes.js';

export interface Account {
  uid: number;
  gid: number;
}

export interface Command {
  file: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  /** The file that output is appended to. */
  log: string;
  /** Whom to run as. Default: ourselves. */
  account?: Account;
  /** An open file that the child inherits as descriptor 3. */
  descriptor?: number;
}

const READY_WITHIN_MS = 120_000;

/** A process that Ctrl-C does not reach, and that does not outlive us. */
export class Child {
  readonly identity: ProcessIdentity | undefined;
  readonly log: string;
  /** Resolves with how it ended, such as "exited with code 1". */
  readonly exited: Promise<string>;
  #ending: string | undefined;
  #succeeded = false;
  readonly #logStart: number;

  constructor({ file, args, env, log, account, descriptor }: Command) {
    const output = openSync(log, 'a', 0o600);
    this.log = log;
    this.#logStart = statSync(log).size;
    try {
      const stdio = ['ignore' as const, output, output, descriptor ?? ('ignore' as const)];
      const child = spawn(file, args, { env, stdio, cwd: '/', detached: true, ...account });
      const dismissWatchdog = child.pid === undefined ? undefined : startWatchdog(child.pid);
      this.identity = child.pid === undefined ? undefined : identify(child.pid);
      this.exited = new Promise<string>((resolve) => {
        child.on('error', (error) => resolve(`could not be run (${messageOf(error)})`));
        child.on('exit', (code, signal) => {
          this.#succeeded = code === 0;
          resolve(signal ? `was ended by ${signal}` : `exited with code ${code}`);
        });
      }).then(async (ending) => {
        await dismissWatchdog?.();
        return (this.#ending = ending);
      });
    } finally {
      closeSync(output);
    }
  }

  /** What this process wrote, without what earlier ones left in the same log. */
  output(): string {
    try {
      return stripVTControlCharacters(readFileSync(this.log).subarray(this.#logStart).toString());
    } catch {
      return '';
    }
  }

  /** How it ended and its most telling line, to follow its name in a message. */
  describe(): string {
    const lines = this.output()
      .split('\n')
      .filter((line) => line.trim());
    const telling = lines.findLast((line) => /\b(fatal|panic|critical|\w*error):? /i.test(line)) ?? lines.at(-1);
    const ending = this.#ending ?? `did not answer within ${READY_WITHIN_MS / 1000} s`;
    return telling ? `${ending} (${telling.replace(/\s+/g, ' ').trim().slice(0, 300)})` : ending;
  }

  async succeeds(): Promise<boolean> {
    await this.exited;
    return this.#succeeded;
  }

  /** Polls until `probe` passes. False if the process ends first, or takes too long. */
  async becomesReady(probe: () => Promise<boolean>): Promise<boolean> {
    const deadline = performance.now() + READY_WITHIN_MS;
    while (this.#ending === undefined && performance.now() < deadline) {
      if (await probe().catch(() => false)) return this.#ending === undefined;
      await delay(40);
    }
    return false;
  }

  async stop(): Promise<void> {
    if (this.identity) await endProcess(this.identity);
    await this.exited;
  }
}

/**
 * No handler of ours runs when a signal kills us, but our end of a pipe closes however we die.
 * A shell waits on the other end, and ends the group unless it is sent a line first.
 */
function startWatchdog(leader: number): () => Promise<void> {
  const script = `read -r line && exit
    kill -s INT -- "-$1"
    for second in 1 2 3 4 5; do sleep 1; kill -s 0 -- "-$1" || exit; done
    kill -s KILL -- "-$1"`;
  const watchdog = spawn('/bin/sh', ['-c', script, 'longwatch-watchdog', String(leader)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    detached: true,
  });
  const gone = new Promise((resolve) => watchdog.on('exit', resolve).on('error', resolve));
  watchdog.stdin.on('error', () => {});
  return async () => {
    watchdog.stdin.end('\n');
    await gone;
  };
}

/** The command that runs a module of this folder as a program, from the build or from source. */
export function ownProgram(name: string, ...args: string[]): Pick<Command, 'file' | 'args'> {
  const fromSource = import.meta.url.endsWith('.ts');
  const path = fileURLToPath(new URL(`${name}.${fromSource ? 'ts' : 'js'}`, import.meta.url));
  const loader = fromSource ? ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href] : [];
  return { file: process.execPath, args: [...loader, path, ...args] };
}

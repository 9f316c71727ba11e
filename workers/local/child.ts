import { closeSync, openSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { ProcessGroup, type StopPolicy } from '../../activities/kernel/processes/group.js';
import { identify, type ProcessIdentity } from '../../activities/kernel/processes/table.js';
import { messageOf } from '../../core/kernel/base/errors.js';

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
  /** The account to run as. Default: this process's own. */
  account?: Account;
  /** An open file that the child inherits as descriptor 3. */
  descriptor?: number;
}

const READY_WITHIN_MS = 120_000;
/** SIGINT is Postgres's fast shutdown. */
export const STOP: StopPolicy = { signal: 'SIGINT', graceSeconds: 5 };

/** A server or installer of the local stack, with its output in a log file. */
export class Child {
  readonly identity: ProcessIdentity | undefined;
  readonly log: string;
  /** Resolves with how it ended, such as "exited with code 1". */
  readonly exited: Promise<string>;
  #ending: string | undefined;
  #succeeded = false;
  readonly #logStart: number;
  readonly #group: ProcessGroup;

  constructor({ file, args, env, log, account, descriptor }: Command) {
    const output = openSync(log, 'a', 0o600);
    this.log = log;
    this.#logStart = statSync(log).size;
    try {
      const stdio = ['ignore' as const, output, output, descriptor ?? ('ignore' as const)];
      this.#group = new ProcessGroup(file, args, { env, stdio, cwd: '/', ...account }, STOP);
      const { child } = this.#group;
      this.identity = child.pid === undefined ? undefined : identify(child.pid);
      this.exited = new Promise<string>((resolve) => {
        child.on('error', (error) => resolve(`could not be run (${messageOf(error)})`));
        child.on('exit', (code, signal) => {
          this.#succeeded = code === 0;
          resolve(signal ? `was ended by ${signal}` : `exited with code ${code}`);
        });
      }).then(async (ending) => {
        await this.#group.stop();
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

  /** How it ended, with its last error line. For example: "exited with code 1 (FATAL: …)". */
  describe(): string {
    const lines = this.output()
      .split('\n')
      .filter((line) => line.trim());
    const lastError = lines.findLast((line) => /\b(fatal|panic|critical|\w*error):? /i.test(line)) ?? lines.at(-1);
    const ending = this.#ending ?? `did not answer within ${READY_WITHIN_MS / 1000} s`;
    return lastError ? `${ending} (${lastError.replace(/\s+/g, ' ').trim().slice(0, 300)})` : ending;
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
    await this.#group.stop();
    await this.exited;
  }
}

/** The command that runs a module of this folder as a program, from the build or from source. */
export function ownProgram(name: string, ...args: string[]): Pick<Command, 'file' | 'args'> {
  const fromSource = import.meta.url.endsWith('.ts');
  const path = fileURLToPath(new URL(`${name}.${fromSource ? 'ts' : 'js'}`, import.meta.url));
  const loader = fromSource ? ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href] : [];
  return { file: process.execPath, args: [...loader, path, ...args] };
}

import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { ndJsonStream, type Stream } from '@agentclientprotocol/sdk';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { ProcessGroup } from '../../activities/kernel/processes/group.js';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { codeOf } from '../../core/kernel/base/errors.js';
import { within } from '../../core/kernel/base/timeouts.js';
import { redactor } from '../../core/mcp/endpoints.js';
import { MARKER_VARIABLE, stopPolicy } from './descendants.js';
import { ACP_LIMITS } from './limits.js';
import type { AcpOptions } from './options.js';

export type Launch = AcpOptions & { cwd: string };

/** The system closes this shell's input however the worker dies. The shell then runs its arguments. */
const WATCHDOG = 'read -r line; exec "$@"';
const EXIT_MS = 500;
/** Far more than is shown, so that a secret is not cut in two before it is hidden. */
const KEPT_CHARS = 65_536;

/** The path of a program in this folder, as it was built. */
export function programPath(name: string): string {
  return join(PACKAGE_ROOT, 'dist', 'harnesses', 'acp', `${name}.js`);
}

/** An agent's process. Neither it nor what it starts outlives the worker. */
export class AgentProcess {
  readonly stream: Stream;
  /** Hides the values of `env` in text that came from the agent. */
  readonly redact: (text: string) => string;
  /** Set if it ended by itself. */
  ending: string | undefined;

  readonly #group: ProcessGroup;
  readonly #watchdog: ChildProcess;
  #output = '';
  #stopped: Promise<void> | undefined;

  static async start(launch: Launch): Promise<AgentProcess> {
    const { command, args = [], cwd } = launch;
    const marker = randomUUID();
    const env = { ...getDefaultEnvironment(), ...launch.env, [MARKER_VARIABLE]: marker };
    try {
      const group = new ProcessGroup(command, args, { cwd, env }, stopPolicy(marker));
      if (group.child.pid === undefined) await once(group.child, 'spawn');
      return new AgentProcess(group, marker, launch);
    } catch (error) {
      // Node's error lists the arguments, which may hold a secret.
      const remedy = 'check that the command is installed on this worker, and that the folder exists';
      throw new Error(`${command} could not be started in ${cwd}: ${String(codeOf(error))}; ${remedy}`);
    }
  }

  private constructor(group: ProcessGroup, marker: string, { env = {} }: Launch) {
    const { child } = group;
    const { stdin, stdout, stderr } = child;
    if (!stdin || !stdout || !stderr) throw new Error('it has no pipes');
    this.#group = group;
    this.redact = redactor(Object.values(env).filter((value) => value !== undefined));
    const onWorkerDeath = [process.execPath, programPath('stop-orphans'), String(child.pid), marker];
    this.#watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'longwatch-watchdog', ...onWorkerDeath], {
      stdio: ['pipe', 'ignore', 'ignore'],
      cwd: '/',
      env: {},
      detached: true,
    }).on('error', () => {});

    // Its descendants may keep the pipes open, so the stream would not end by itself.
    child.on('exit', (code, signal) => {
      if (!this.#stopped) this.ending = `it exited with ${signal ?? `code ${code}`}`;
      void this.stop();
    });
    stdin.on('error', () => {});
    stderr.setEncoding('utf8').on('data', (text: string) => this.#keep(text));
    const input = Readable.toWeb(stdout) as ReadableStream<Uint8Array>;
    this.stream = ndJsonStream(Writable.toWeb(stdin), input, { maxMessageBytes: ACP_LIMITS.messageBytes });
    // A program that does not speak the protocol often prints its usage there.
    stdout.once('data', (chunk: Buffer) => this.#keep(chunk.toString().replace(/^\s*\{.*/gm, '')));
  }

  /** The end of what it printed outside the protocol. */
  get output(): string {
    return this.redact(this.#output).trim().slice(-ACP_LIMITS.outputChars);
  }

  /** Gives a process whose pipe has closed a moment to exit, so that `ending` is known. */
  async untilExited(): Promise<void> {
    await within(EXIT_MS, () => this.#group.closed).catch(() => {});
  }

  /** Closing its input asks it to exit, which lets it store its session. Signals follow. */
  stop(): Promise<void> {
    return (this.#stopped ??= (async () => {
      this.#group.child.stdin?.end();
      if (!this.ending) await this.untilExited();
      await this.#group.stop();
      this.#watchdog.kill('SIGKILL');
    })());
  }

  #keep(text: string): void {
    this.#output = (this.#output + text).slice(-KEPT_CHARS);
  }
}

// One SSH connection to one instance's supervisor, which is supervisor.py. Commands, paths and variables travel as JSON on
// its standard input, so the account's shell never sees them.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { backoffMs, retry } from '../../../core/kernel/base/backoff.js';
import { codeOf, tryOr } from '../../../core/kernel/base/errors.js';
import { visible } from '../../../core/kernel/base/text.js';
import { untilAborted } from '../../../core/kernel/base/timeouts.js';
import { sshArguments, type ReadySsh } from './options.js';

export interface Timing {
  /** Each side ends the connection when it has heard nothing for this long. The host then ends all processes. */
  silenceMs: number;
  /** How long an unreachable host is tried again. */
  retryMs: number;
}

export interface Target extends ReadySsh, Timing {
  instance: string;
}

type Action = 'create' | 'open' | 'destroy';

/** Reads a length, and runs that many bytes as Python. It has no character that a login shell reads inside single quotes. */
const BOOTSTRAP = 'import sys;i=sys.stdin.buffer;SOURCE=i.read(int(i.readline()));exec(SOURCE)';
/** The largest file, as base64, fits in one reply. */
const MAX_REPLY_BYTES = 96 * 1024 * 1024;
const STDERR_CHARS = 300;
const BACKOFF = { firstMs: 250, maxMs: 5000, jitter: 0.5 };
/** What `ssh` exits with when the failure is its own, and not the remote command's. */
const SSH_FAILED = 255;

const readySchema = z.object({ longwatch: z.literal('ready'), exists: z.boolean(), bootId: z.string() });
const replySchema = z.object({
  id: z.int().optional(),
  value: z.unknown().optional(),
  error: z.string().optional(),
  code: z.string().nullish(),
});

/** The host may answer if it is tried again. */
class Unreachable extends Error {}

/** Each action is safe to repeat. Returns undefined if the instance does not exist, as after `destroy`. */
export async function connect(target: Target, action: Action, signal: AbortSignal): Promise<Connection | undefined> {
  const file = await readFile(new URL('supervisor.py', import.meta.url), 'utf8');
  const source = `BOOTSTRAP = ${JSON.stringify(BOOTSTRAP)}\n${file}`;
  const deadline = Date.now() + target.retryMs;
  return retry(
    async () => {
      signal.throwIfAborted();
      const connection = new Connection(target, action, source);
      const exists = (await untilAborted(connection.ready, signal))?.value;
      if (exists) return connection;
      connection.cut('it is no longer needed');
      signal.throwIfAborted();
      return undefined;
    },
    (error, failures) =>
      error instanceof Unreachable && Date.now() < deadline ? backoffMs(BACKOFF, failures) : undefined,
    (ms, error) => sleep(ms, undefined, { signal }).catch(() => Promise.reject(error)),
  );
}

interface Waiter<T> {
  resolve(value: T): void;
  reject(error: Error): void;
}

export class Connection {
  /** Resolves with whether the instance exists. */
  readonly ready: Promise<boolean>;
  /** Changes when the host restarts. It is set once the supervisor is ready. */
  bootId = '';
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<void>;
  readonly #waiting = new Map<number, Waiter<unknown>>();
  readonly #silence: NodeJS.Timeout;
  readonly #heartbeat: NodeJS.Timeout;
  /** Set until the supervisor is ready. */
  #opening: Waiter<boolean> | undefined;
  #failure: Error | undefined;
  #lastId = 0;
  #line: Buffer[] = [];
  #lineBytes = 0;

  constructor(
    private readonly target: Target,
    action: Action,
    source: string,
  ) {
    const { instance, folder, maxMemoryBytes, silenceMs } = target;
    this.ready = new Promise((resolve, reject) => (this.#opening = { resolve, reject }));
    // Detached, so that Ctrl-C leaves the worker time to save. It ends with the worker, because its input closes.
    this.#child = spawn('ssh', [...sshArguments(target), `exec python3 -I -S -c '${BOOTSTRAP}'`], {
      env: { PATH: process.env.PATH },
      detached: true,
    });
    this.#silence = setTimeout(() => this.cut(`it was silent for ${silenceMs / 1000} s`), silenceMs);
    this.#heartbeat = setInterval(() => this.tell({}), silenceMs / 10);
    this.#closed = this.#watch();
    this.#child.stdin?.write(`${Buffer.byteLength(source)}\n${source}`);
    this.tell({ action, instance, folder, maxMemoryBytes, silenceMs });
  }

  get isOpen(): boolean {
    return !this.#failure;
  }

  /** Sends a request once. The reply rejects if the connection ends first. */
  ask<T>(request: object, schema: z.ZodType<T>): { id: number; reply: Promise<T> } {
    const id = ++this.#lastId;
    const reply = new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      this.#waiting.set(id, { resolve, reject });
      this.tell({ ...request, id });
    });
    return { id, reply: reply.then((value) => schema.parse(value)) };
  }

  tell(message: object): void {
    if (this.#child.stdin?.writable) this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** Has the supervisor end all processes and leave. Throws if it is not seen to do so. */
  async close(): Promise<void> {
    this.#child.stdin.end();
    await this.#closed;
    if (this.#child.exitCode !== 0 && this.#failure) throw this.#failure;
  }

  /** Drops the connection at once. The supervisor ends all processes when it notices. */
  cut(why: string): void {
    this.#fail(new Unreachable(`the SSH connection to ${this.target.host} was ended, because ${why}`));
  }

  #watch(): Promise<void> {
    const child = this.#child;
    let stderr = '';
    // When it is out of file descriptors, Node creates no pipes and only reports the error.
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe?.on('error', () => {});
    child.stdout?.on('data', (chunk: Buffer) => this.#receive(chunk));
    child.stderr?.on('data', (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-STDERR_CHARS)));
    child.on('error', (error) =>
      this.#fail(new Error(`ssh did not start (${String(codeOf(error))}). Install OpenSSH's client on the worker`)),
    );
    return new Promise((resolve) =>
      child.on('close', (code) => resolve(this.#fail(explainExit(this.target, code, stderr)))),
    );
  }

  #receive(chunk: Buffer): void {
    if (this.#failure) return;
    // Text from the account's start-up files does not count as a sign of life.
    if (!this.#opening) this.#silence.refresh();
    let start = 0;
    for (let end = chunk.indexOf('\n'); end >= 0; start = end + 1, end = chunk.indexOf('\n', start)) {
      const line = Buffer.concat([...this.#line, chunk.subarray(start, end)]).toString();
      [this.#line, this.#lineBytes] = [[], 0];
      this.#handle(tryOr((): unknown => JSON.parse(line), undefined));
    }
    this.#line.push(chunk.subarray(start));
    this.#lineBytes += chunk.length - start;
    if (this.#lineBytes > MAX_REPLY_BYTES) this.cut('a reply was too large');
  }

  #handle(message: unknown): void {
    if (this.#opening) {
      const { data: ready } = readySchema.safeParse(message);
      if (!ready) return;
      this.bootId = ready.bootId;
      this.#opening.resolve(ready.exists);
      this.#opening = undefined;
      return void this.#silence.refresh();
    }
    const { data: reply } = replySchema.safeParse(message);
    if (!reply) return this.cut('a reply could not be read');
    const { id = 0, value, error, code } = reply;
    const waiter = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (error === undefined) waiter?.resolve(value);
    else waiter?.reject(Object.assign(new Error(error), { code }));
  }

  #fail(error: Error): void {
    if (this.#failure) return;
    this.#failure = error;
    clearTimeout(this.#silence);
    clearInterval(this.#heartbeat);
    this.#child.kill('SIGKILL');
    for (const waiter of [this.#opening, ...this.#waiting.values()]) waiter?.reject(error);
    this.#waiting.clear();
  }
}

function explainExit({ host, user, identityFile, knownHostsFile }: Target, code: number | null, stderr: string): Error {
  const said = visible(stderr.trim().replace(/\s+/g, ' ')) || 'it gave no reason';
  if (code === 0) return new Unreachable(`the SSH session on ${host} has ended`);
  if (code !== SSH_FAILED && code !== null) return new Error(`Longwatch's supervisor failed on ${host} (${said})`);
  if (stderr.includes('Host key verification failed'))
    return (
      unreadable('knownHostsFile', knownHostsFile) ??
      new Error(`the key of ${host} is not the one in knownHostsFile. Check the key, then put it in that file`)
    );
  if (stderr.includes('Permission denied ('))
    return (
      unreadable('identityFile', identityFile) ?? new Error(`${host} refused the identityFile for ${user} (${said})`)
    );
  return new Unreachable(`${host} could not be reached over SSH (${said})`);
}

/** `ssh` treats a file that it cannot read as one with no key in it. A leading `~` is for `ssh` to expand. */
function unreadable(option: string, path: string): Error | undefined {
  try {
    if (!path.startsWith('~')) accessSync(path, constants.R_OK);
    return undefined;
  } catch (error) {
    return new Error(`the worker cannot read ${option} (${String(codeOf(error))}). Check its path and permissions`);
  }
}

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../core/kernel/base/errors.js';
import type { Child } from '../workers/local/child.js';
import { hasProcfs, isRunning } from '../activities/kernel/processes/table.js';
import type { Ledger } from './ledger.js';

/** As under Kubernetes, a process that has not drained by then is killed. */
const DRAIN_MS = 30_000;

/** A process that is started again whenever it ends, as a service manager would. */
export class Service {
  readonly name: string;
  /** How long it stays down after its next exit. */
  downMs = 0;
  /** The pid of each process that it has been. */
  readonly pids = new Set<number | undefined>();
  readonly #launch: () => Promise<Child>;
  readonly #ledger: Ledger;
  readonly #stop: AbortSignal;
  #child: Child | undefined;
  /** The process that is frozen, or has been told to end. */
  #struck: Child | undefined;

  constructor(name: string, launch: () => Promise<Child>, ledger: Ledger, stop: AbortSignal) {
    this.name = name;
    this.#launch = launch;
    this.#ledger = ledger;
    this.#stop = stop;
  }

  /** Rejects if the first start fails. Later ones fail while a server is down, and are tried again. */
  async start(): Promise<void> {
    void this.#keep(await this.#launch());
  }

  async #keep(first: Child): Promise<void> {
    for (let child: Child | undefined = first; !this.#stop.aborted; child = await this.#relaunch()) {
      if (!child) continue;
      this.#child = child;
      this.pids.add(child.identity?.pid);
      const ending = await child.exited;
      this.#child = undefined;
      const wasAsked = ending.endsWith('SIGKILL') || (this.#struck === child && ending.endsWith('code 0'));
      if (!wasAsked) this.#note(child.describe());
    }
  }

  async #relaunch(): Promise<Child | undefined> {
    await sleep(Math.max(this.downMs, 500));
    this.downMs = 0;
    return this.#launch().catch((error: unknown) => {
      this.#note(`did not start: ${messageOf(error)}`);
      return undefined;
    });
  }

  #note(how: string): void {
    if (!this.#stop.aborted) this.#ledger.write({ type: 'exited', process: this.name, how });
  }

  get isUp(): boolean {
    const identity = this.#child?.identity;
    return identity !== undefined && this.#child !== this.#struck && isRunning(identity);
  }

  async whenUp(): Promise<void> {
    while (!this.isUp) await sleep(100, undefined, { signal: this.#stop });
  }

  /** With its children, which for Postgres are each in a process group of their own. */
  kill(): void {
    const identity = (this.#struck = this.#child)?.identity;
    if (!identity || !isRunning(identity)) return;
    send(identity.pid, 'SIGSTOP');
    for (const pid of [...childrenOf(identity.pid), identity.pid]) send(pid, 'SIGKILL');
  }

  async terminate(): Promise<void> {
    const child = (this.#struck = this.#child);
    signal(child, 'SIGTERM');
    if (await Promise.race([child?.exited, sleep(DRAIN_MS, false, { signal: this.#stop })])) return;
    this.#note(`had not drained ${DRAIN_MS / 1000} s after SIGTERM`);
    signal(child, 'SIGKILL');
  }

  async freeze(forMs: number): Promise<void> {
    const [child, wasStruck] = [this.#child, this.#struck];
    this.#struck = child;
    signal(child, 'SIGSTOP');
    await sleep(forMs, undefined, { signal: this.#stop });
    signal(child, 'SIGCONT');
    if (this.#struck === child) this.#struck = wasStruck;
  }
}

function signal(child: Child | undefined, name: NodeJS.Signals): void {
  if (child?.identity && isRunning(child.identity)) send(child.identity.pid, name);
}

function send(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

function childrenOf(parent: number): number[] {
  const pairs = hasProcfs
    ? readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? [[name, parentByProcfs(name)]] : []))
    : execFileSync('/bin/ps', ['-A', '-o', 'pid=', '-o', 'ppid='], { encoding: 'utf8' })
        .split('\n')
        .map((line) => line.trim().split(/\s+/));
  return pairs.filter(([, ppid]) => Number(ppid) === parent).map(([pid]) => Number(pid));
}

function parentByProcfs(pid: string): string | undefined {
  try {
    return /^PPid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
  } catch {
    // It has ended since it was listed.
    return undefined;
  }
}

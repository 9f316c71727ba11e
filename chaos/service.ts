import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../core/kernel/base/errors.js';
import type { Child } from '../workers/local/child.js';
import { hasProcfs, isRunning } from '../activities/kernel/processes/table.js';
import type { Ledger } from './ledger.js';

/** As under Kubernetes, a process that has not drained by then is killed. */
const DRAIN_MS = 30_000;

/** A process that is started again whenever it ends, for whatever reason, as a service manager would. */
export class Service {
  readonly name: string;
  /** How long it stays down after its next exit. */
  downMs = 0;
  /** The pid of each process that it has been. */
  readonly pids = new Set<number | undefined>();
  protected readonly ledger: Ledger;
  readonly #launch: () => Promise<Child>;
  readonly #stop: AbortSignal;
  #child: Child | undefined;
  /** The last process that was told to end, and the last that was frozen and is not thawed yet. */
  #ending: Child | undefined;
  #frozen: Child | undefined;

  constructor(name: string, launch: () => Promise<Child>, ledger: Ledger, stop: AbortSignal) {
    this.name = name;
    this.#launch = launch;
    this.ledger = ledger;
    this.#stop = stop;
  }

  /** Called once a process is up or thawed, and before it is frozen or told to end. */
  protected onChange(_change: 'up' | 'frozen' | 'ending', _pid: number): void {}

  #announce(change: 'up' | 'frozen' | 'ending', child: Child | undefined): void {
    if (child?.identity) this.onChange(change, child.identity.pid);
  }

  /** Rejects if the first start fails. Later ones fail while a server is down, and are tried again. */
  async start(): Promise<void> {
    void this.#supervise(await this.#launch());
  }

  async #supervise(first: Child): Promise<void> {
    for (let child: Child | undefined = first; !this.#stop.aborted; child = await this.#relaunch()) {
      if (!child) continue;
      this.#child = child;
      this.pids.add(child.identity?.pid);
      this.#announce('up', child);
      const ending = await child.exited;
      this.#child = undefined;
      this.#announce('ending', child);
      const wasAsked = ending.endsWith('SIGKILL') || (this.#ending === child && ending.endsWith('code 0'));
      if (!wasAsked) this.#recordExit(child.describe(), child);
    }
  }

  async #relaunch(): Promise<Child | undefined> {
    await sleep(Math.max(this.downMs, 500));
    this.downMs = 0;
    return this.#launch().catch((error: unknown) => {
      this.#recordExit(`did not start: ${messageOf(error)}`);
      return undefined;
    });
  }

  #recordExit(how: string, child?: Child): void {
    if (!this.#stop.aborted)
      this.ledger.write({ type: 'exited', process: this.name, worker: child?.identity?.pid, how });
  }

  get isUp(): boolean {
    const child = this.#child;
    return (
      child?.identity !== undefined && child !== this.#ending && child !== this.#frozen && isRunning(child.identity)
    );
  }

  async whenUp(): Promise<void> {
    while (!this.isUp) await sleep(100, undefined, { signal: this.#stop });
  }

  /** With its children, which for Postgres are each in a process group of their own. */
  kill(): void {
    const identity = (this.#ending = this.#child)?.identity;
    if (!identity || !isRunning(identity)) return;
    this.#announce('ending', this.#child);
    send(identity.pid, 'SIGSTOP');
    for (const pid of [...childrenOf(identity.pid), identity.pid]) send(pid, 'SIGKILL');
  }

  async terminate(): Promise<void> {
    const child = (this.#ending = this.#child);
    this.#announce('ending', child);
    signal(child, 'SIGTERM');
    if (await Promise.race([child?.exited, sleep(DRAIN_MS, false, { signal: this.#stop })])) return;
    this.#recordExit(`had not drained ${DRAIN_MS / 1000} s after SIGTERM`);
    signal(child, 'SIGKILL');
  }

  async freeze(forMs: number): Promise<void> {
    const child = (this.#frozen = this.#child);
    this.#announce('frozen', child);
    signal(child, 'SIGSTOP');
    await sleep(forMs, undefined, { signal: this.#stop });
    signal(child, 'SIGCONT');
    if (this.#frozen === child) this.#frozen = undefined;
    if (this.#child === child) this.#announce('up', child);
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

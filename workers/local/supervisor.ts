import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { stopGroup } from '../../activities/kernel/processes/group.js';
import { isRunning, ProcessIdentity } from '../../activities/kernel/processes/table.js';
import { Child, type Command, STOP } from './child.js';
import { readJson, writeJson } from './files.js';

/** Starts children and stops them together. It can record them in a folder, so that the next run finds orphans. */
export class Supervisor {
  readonly #children: Child[] = [];

  #stopping = false;

  constructor(private readonly records?: string) {}

  get stopping(): boolean {
    return this.#stopping;
  }

  start(name: string, command: Command): Child {
    if (this.#stopping) throw new Error(`${name} was not started, because the local stack is stopping`);
    const child = new Child(command);
    this.#children.push(child);
    if (this.records && child.identity) writeJson(join(this.records, `${name}.json`), child.identity);
    return child;
  }

  /** The process that was last started under this name, in this run or an earlier one. */
  recorded(name: string): ProcessIdentity | undefined {
    return this.records ? readJson(join(this.records, `${name}.json`), ProcessIdentity) : undefined;
  }

  /** Call only while holding the data folder's lock: until then, the recorded processes may have a live owner. */
  async stopOrphans(): Promise<void> {
    if (!this.records) return;
    mkdirSync(this.records, { recursive: true, mode: 0o700 });
    const names = readdirSync(this.records).flatMap((file) => /^(.+)\.json$/.exec(file)?.[1] ?? []);
    const orphans = names.flatMap((name) => this.recorded(name) ?? []).filter(isRunning);
    await Promise.all(orphans.map(({ pid }) => stopGroup(pid, STOP)));
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await Promise.all(this.#children.map((child) => child.stop()));
  }
}

// A signal from outside cannot hit an exact moment. A trap is a file that makes the next write, or turn in a run of reads, signal its own worker.
import { mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export type Moment = 'intent' | 'effect' | 'reads';

export class Traps {
  readonly #set: string;
  readonly #taken: string;
  #count = 0;

  constructor(folder: string) {
    this.#set = join(folder, 'traps', 'set');
    this.#taken = join(folder, 'traps', 'taken');
    for (const each of [this.#set, this.#taken]) mkdirSync(each, { recursive: true });
  }

  set(moment: Moment, signal: 'SIGKILL' | 'SIGSTOP'): string {
    const trap = `${moment}.${signal}.${this.#count++}`;
    writeFileSync(join(this.#set, trap), '');
    return trap;
  }

  /** Called by a tool or the model. If a trap is set for this moment, the worker dies or freezes here. */
  spring(moment: Moment): void {
    const trap = readdirSync(this.#set).find((name) => name.startsWith(moment));
    if (trap && this.take(trap)) process.kill(process.pid, trap.split('.')[1]);
  }

  /** False if another process was first. */
  take(trap: string): boolean {
    try {
      renameSync(join(this.#set, trap), join(this.#taken, `${trap}.${process.pid}`));
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return false;
      throw error;
    }
  }

  /** The pid of the process that took it. */
  takenBy(trap: string): number | undefined {
    const name = readdirSync(this.#taken).find((each) => each.startsWith(`${trap}.`));
    return name ? Number(name.slice(trap.length + 1)) : undefined;
  }
}

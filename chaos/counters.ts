import { appendFileSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** Counts that all workers share, so that a tool need not search the ledger. Each is the size of a file. */
export class Counters {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = join(folder, 'counters');
    mkdirSync(this.#folder, { recursive: true });
  }

  get(name: string): number {
    return statSync(join(this.#folder, name), { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Returns the new count. */
  increment(name: string): number {
    appendFileSync(join(this.#folder, name), '.');
    return this.get(name);
  }
}

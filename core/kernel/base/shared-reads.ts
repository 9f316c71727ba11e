/**
 * Runs at most one read per key at a time. Callers that arrive during a read share the next one, so no caller gets a
 * result that was read before it asked.
 */
export class SharedReads<T> {
  readonly #underWay = new Map<string, Promise<T>>();
  readonly #next = new Map<string, Promise<T>>();

  read(key: string, load: () => Promise<T>): Promise<T> {
    const waiting = this.#next.get(key);
    if (waiting) return waiting;
    const start = () => {
      const reading = load().finally(() => this.#underWay.delete(key));
      this.#next.delete(key);
      this.#underWay.set(key, reading);
      return reading;
    };
    const current = this.#underWay.get(key);
    if (!current) return start();
    const next = current.then(start, start);
    this.#next.set(key, next);
    return next;
  }
}

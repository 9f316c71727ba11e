/**
 * Keeps one read of a key under way at a time. Those who ask meanwhile share the next one, so that no answer is older
 * than its question.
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

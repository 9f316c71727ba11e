import type {
  EarlierCall,
  HarnessCallOptions,
  HarnessCallResult,
  HarnessHost,
} from '../../core/harnesses/definitions.js';
import { messageOf } from '../../core/kernel/base/errors.js';

/** A call, and what became of it. */
export type Outcome = Omit<EarlierCall, 'key'>;

/** The calls that one run makes through the gate. */
export class Calls {
  /** A call has got its result since the last `save`. */
  hasUnsavedResults = false;
  readonly #open = new Set<Promise<unknown>>();

  constructor(readonly host: HarnessHost) {}

  get areOpen(): boolean {
    return this.#open.size > 0;
  }

  /** Rejects only if the run is stopped. Arguments that are refused, as too large for example, give a result. */
  async make(tool: string, args: unknown, options?: HarnessCallOptions): Promise<HarnessCallResult> {
    const call = this.host.call(tool, args, options);
    this.#open.add(call);
    try {
      const result = await call;
      this.hasUnsavedResults = true;
      return result;
    } catch (error) {
      this.host.signal.throwIfAborted();
      return { status: 'invalid', text: `Not run: ${messageOf(error)}` };
    } finally {
      this.#open.delete(call);
    }
  }

  async untilNoneOpen(): Promise<void> {
    while (this.areOpen) await Promise.allSettled(this.#open);
  }
}

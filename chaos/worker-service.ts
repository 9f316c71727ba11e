import type { Child } from '../workers/local/child.js';
import type { Ledger } from './ledger.js';
import { Service } from './service.js';
import type { ConfigVersion } from './versions.js';

export interface WorkerVersion {
  config: ConfigVersion;
  isLastRelease: boolean;
}

/** A worker whose config and build can be changed. It writes to the ledger when it is up, and with which config. */
export class WorkerService extends Service {
  /** What the next process will run. */
  #wanted: WorkerVersion = { config: 1, isLastRelease: false };
  /** What the latest process was started with. */
  #launched = this.#wanted;

  constructor(name: string, launch: (version: WorkerVersion) => Promise<Child>, ledger: Ledger, stop: AbortSignal) {
    super(name, () => launch((this.#launched = this.#wanted)), ledger, stop);
  }

  protected override onChange(change: 'up' | 'frozen' | 'ending', worker: number): void {
    const { config, isLastRelease } = this.#launched;
    if (change !== 'up') this.ledger.write({ type: `worker_${change}`, worker });
    else this.ledger.write(isLastRelease ? { type: 'last_release_up', worker } : { type: 'worker_up', worker, config });
  }

  /** Stops it with SIGTERM, unless another fault ends it first, and resolves once it is up with the change. */
  async restartWith(change: Partial<WorkerVersion>): Promise<void> {
    this.#wanted = { ...this.#wanted, ...change };
    for (await this.whenUp(); this.#launched !== this.#wanted; await this.whenUp()) await this.terminate();
  }
}

import type { ToolContext } from '../../core/kernel/agents/definitions.js';
import type { BaseServices } from '../kernel/base/services.js';
import { shellsOf } from './clean-up.js';
import { LeasedFolder, LeaseLost, type ShellSetup } from './leased-folder.js';
import { listAbandoned, removeTempDir } from './local/temp-dir.js';

const CLEANUP_EVERY_MS = 600_000;
/** How long a stopping worker keeps trying to save. */
const CLOSE_WITHIN_MS = 10_000;

/** The workspace folders for which this worker has a lease. */
export class LeasedFolders {
  readonly #leased = new Set<LeasedFolder>();
  #timer: NodeJS.Timeout | undefined;
  #cleanup: Promise<unknown> | undefined;

  constructor(private readonly base: BaseServices) {}

  async run(setup: ShellSetup, command: string, ctx: ToolContext): Promise<string> {
    const run = () => this.#folderFor(ctx.jobId, setup).run(command, ctx);
    // The loss of a lease may be noticed only now, before the command starts. Retry once with a new lease.
    return run().catch((error: unknown) => (error instanceof LeaseLost ? run() : Promise.reject(error)));
  }

  /** Takes the job's lease, and restores its instance. */
  restore(setup: ShellSetup, jobId: string): Promise<void> {
    return this.#folderFor(jobId, setup).opened();
  }

  /** Removes the temporary folders of dead workers, now and then periodically. */
  keepTidy(): void {
    const { config, env, log } = this.base;
    if (shellsOf(config).every(({ environment }) => environment)) return;
    const cleanUp = () => {
      this.#cleanup = listAbandoned(env)
        .then((folders) => Promise.all(folders.map(removeTempDir)))
        .catch((err: unknown) => log.warn({ err }, "a dead worker's workspace folder was not removed"));
    };
    cleanUp();
    this.#timer = setInterval(cleanUp, CLEANUP_EVERY_MS).unref();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all([this.#cleanup, ...[...this.#leased].map((folder) => folder.close(CLOSE_WITHIN_MS))]);
  }

  #folderFor(jobId: string, setup: ShellSetup): LeasedFolder {
    const existing = [...this.#leased].find((folder) => folder.jobId === jobId && folder.acceptsCalls);
    if (existing) return existing;
    const folder = new LeasedFolder(this.base, jobId, setup);
    this.#leased.add(folder);
    void folder.closed.then(() => this.#leased.delete(folder));
    return folder;
  }
}

import type { ToolContext } from '../../core/kernel/agents/definitions.js';
import type { Basics } from '../kernel/base/basics.js';
import { Hold, HoldLost, type ShellSetup } from './leased-folder.js';
import { listAbandoned, removeScratch } from './temp-dir.js';

const TIDY_EVERY_MS = 600_000;
/** How long a stopping worker keeps trying to save. */
const CLOSE_WITHIN_MS = 10_000;

/** The workspaces that this worker holds. */
export class LocalFolders {
  readonly #holds = new Set<Hold>();
  #timer: NodeJS.Timeout | undefined;
  #tidying: Promise<unknown> | undefined;

  constructor(private readonly basics: Basics) {}

  async run(setup: ShellSetup, command: string, ctx: ToolContext): Promise<string> {
    const run = () => this.#holdOn(ctx.jobId, setup).run(command, ctx);
    // A hold may learn that it is lost only now, before the command starts.
    return run().catch((error: unknown) => (error instanceof HoldLost ? run() : Promise.reject(error)));
  }

  /** Removes what dead workers left, now and from time to time. */
  keepTidy(): void {
    const { config, env, log } = this.basics;
    const hasShell = [...config.agents.values()].some(
      ({ environment }) => environment && 'workspace' in environment && environment.workspace.shell,
    );
    if (!hasShell) return;
    const tidy = () => {
      this.#tidying = listAbandoned(env)
        .then((folders) => Promise.all(folders.map(removeScratch)))
        .catch((err: unknown) => log.warn({ err }, "a dead worker's workspace folder was not removed"));
    };
    tidy();
    this.#timer = setInterval(tidy, TIDY_EVERY_MS).unref();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all([this.#tidying, ...[...this.#holds].map((hold) => hold.close(CLOSE_WITHIN_MS))]);
  }

  #holdOn(jobId: string, setup: ShellSetup): Hold {
    const held = [...this.#holds].find((hold) => hold.jobId === jobId && hold.takesCalls);
    if (held) return held;
    const hold = new Hold(this.basics, jobId, setup);
    this.#holds.add(hold);
    void hold.gone.then(() => this.#holds.delete(hold));
    return hold;
  }
}

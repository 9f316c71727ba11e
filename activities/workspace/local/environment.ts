import { untilAborted } from '../../../core/kernel/base/timeouts.js';
import type { Env } from '../../../core/kernel/turns/models.js';
import { LOCAL } from '../../../core/workspace/environment.js';
import type { CommandRequest, CommandResult } from '../../../core/workspace/environment.js';
import type { Environment, EnvironmentFile, EnvironmentInstance } from '../../../core/workspace/environment.js';
import type { InstanceFiles } from '../working-copy.js';
import { Command } from './command.js';
import { filesIn } from './disk.js';
import { launchIn, type Confinement } from './sandbox.js';
import { makeTempDir, removeTempDir, touchTempDir, type TempDir } from './temp-dir.js';

const TOUCH_EVERY_MS = 60_000;

interface LocalSetup {
  env: Env;
  confinement: Confinement;
  network: boolean;
}

/**
 * A temporary folder on the worker's own machine. The job may go on elsewhere, so a suspended instance keeps nothing
 * here, and is restored from the saved files.
 */
export function localEnvironment(setup: LocalSetup): Environment {
  const instances = new Map<string, LocalInstance>();

  async function create(id: string): Promise<LocalInstance> {
    const instance = new LocalInstance(await makeTempDir(setup.env), setup);
    instances.set(id, instance);
    return instance;
  }

  async function destroy(id: string): Promise<void> {
    const instance = instances.get(id);
    instances.delete(id);
    await instance?.remove();
  }

  return {
    name: LOCAL,
    suspendable: true,
    durable: false,
    create,
    suspend: destroy,
    async restore(id, _signal, refill) {
      const instance = await create(id);
      await refill(instance);
      return instance;
    },
    destroy,
  };
}

class LocalInstance implements EnvironmentInstance {
  readonly #running = new Set<Command>();
  /** Commands that have returned a result, and may have left processes behind. */
  readonly #finished = new Set<Command>();
  readonly #files: InstanceFiles;
  readonly #timer: NodeJS.Timeout;

  constructor(
    private readonly tempDir: TempDir,
    private readonly setup: LocalSetup,
  ) {
    this.#files = filesIn(tempDir.files);
    this.#timer = setInterval(() => void touchTempDir(tempDir).catch(() => {}), TOUCH_EVERY_MS).unref();
  }

  async run({ command: text, env, timeoutMs, maxOutputBytes, signal }: CommandRequest): Promise<CommandResult> {
    const { confinement, network } = this.setup;
    const command = new Command(launchIn(this.tempDir, confinement, { network, env }), text, maxOutputBytes);
    this.#running.add(command);
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), timeoutMs);
    const finished = await untilAborted(untilAborted(command.finished, timeout.signal), signal);
    clearTimeout(timer);
    if (finished?.value?.value.exitCode === undefined) await command.end();
    for (const earlier of this.#finished) if (!(await earlier.hasBackground())) await this.#forget(earlier);
    this.#running.delete(command);
    this.#finished.add(command);
    return { ...(await command.finished), exceeded: timeout.signal.aborted ? 'time' : undefined };
  }

  async stopBackground(): Promise<boolean> {
    let wereAny = false;
    for (const command of this.#finished) {
      if (await command.hasBackground()) wereAny = true;
      await this.#forget(command);
    }
    return wereAny;
  }

  async listFiles(maxEntries: number) {
    const entries = await this.#files.listFiles(maxEntries);
    await this.#checkFolder();
    return entries;
  }

  async readFile(path: string, maxBytes: number) {
    const content = await this.#files.readFile(path, maxBytes);
    if (!content) await this.#checkFolder();
    return content;
  }

  writeFile(file: EnvironmentFile) {
    return this.#files.writeFile(file);
  }

  removeFile(path: string) {
    return this.#files.removeFile(path);
  }

  async remove(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all([...this.#running, ...this.#finished].map((command) => command.end()));
    await removeTempDir(this.tempDir.top);
  }

  /** Throws if clean-up has removed the folder, which would otherwise look as if every file had been deleted. */
  async #checkFolder(): Promise<void> {
    await touchTempDir(this.tempDir).catch((cause: unknown) => {
      throw new Error('its folder was removed', { cause });
    });
  }

  async #forget(command: Command): Promise<void> {
    await command.end();
    this.#finished.delete(command);
  }
}

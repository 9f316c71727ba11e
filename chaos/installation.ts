import { randomInt } from 'node:crypto';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { PACKAGE_ROOT } from '../client/kernel/base/package.js';
import { tokenFor } from '../client/kernel/access/bootstrap.js';
import { ADMIN } from '../core/kernel/base/ids.js';
import type { Child } from '../workers/local/child.js';
import { logFile, prepareDataDir } from '../workers/local/data-dir.js';
import { LOOPBACK, Ports } from '../workers/local/ports.js';
import { startPostgres } from '../workers/local/postgres/start.js';
import { Supervisor } from '../workers/local/supervisor.js';
import { startTemporal } from '../workers/local/temporal/start.js';
import type { Ledger } from './ledger.js';
import { Service } from './service.js';
import { WorkerService, type WorkerVersion } from './worker-service.js';

/** Below the range that the system hands out, so that nothing is given a server's port while it is down. */
function unassignedPort(): Promise<number> {
  return getPort({ host: LOOPBACK, port: Array.from({ length: 20 }, () => randomInt(20_000, 30_000)) });
}

class FixedPorts extends Ports {
  readonly #ports: Record<string, Promise<number>> = {};

  override choose(name: string): Promise<number> {
    return (this.#ports[name] ??= unassignedPort());
  }
}

interface CliCommand {
  build: string;
  args: string[];
  env?: Record<string, string>;
}

/** Postgres, Temporal, the API and three workers, each a process of its own, with their data and logs in one folder. */
export class Installation {
  readonly postgres: Service;
  readonly temporal: Service;
  readonly api: Service;
  readonly workers: WorkerService[];
  databaseUrl = '';
  /** The folder of the last release's build. Set it before a worker is told to run that. */
  lastReleaseBuild = '';
  #temporalAddress = '';
  #isTemporalToBeEmptied = false;
  #starts = 0;
  readonly #apiPort = unassignedPort();
  readonly #folder: string;
  readonly #supervisor: Supervisor;
  readonly #closing = new AbortController();

  constructor(folder: string, ledger: Ledger) {
    prepareDataDir(folder);
    this.#folder = folder;
    this.#supervisor = new Supervisor(join(folder, 'processes'));
    const context = {
      dataDir: folder,
      // Temporal collects garbage less often, which trades memory for CPU time.
      env: { GOGC: '400', ...process.env },
      progress: console.error,
      supervisor: this.#supervisor,
      ports: new FixedPorts(folder, false),
    };
    const service = (name: string, launch: () => Promise<Child | undefined>) => {
      const launched = async () => (await launch()) ?? Promise.reject(new Error(`${name} has no process`));
      return new Service(name, launched, ledger, this.#closing.signal);
    };

    this.postgres = service('postgres', async () => {
      const { url, kind, child } = await startPostgres(context);
      if (kind === 'pglite') throw new Error('Chaos needs a real Postgres. Put its programs, or micromamba, on PATH.');
      this.databaseUrl = url;
      return child;
    });
    this.temporal = service('temporal', async () => {
      if (this.#isTemporalToBeEmptied) rmSync(join(folder, 'temporal'), { recursive: true });
      this.#isTemporalToBeEmptied = false;
      const { address, child } = await startTemporal(context, false, []);
      this.#temporalAddress = address;
      return child;
    });
    this.api = service('api', async () =>
      this.#run('api', { build: PACKAGE_ROOT, args: ['serve', '--port', String(await this.#apiPort)] }, '{"url"'),
    );

    // Outside this package, the config's `longwatch` is that of the build that loads it.
    const [source, copy] = [join(PACKAGE_ROOT, 'chaos'), join(folder, 'config')];
    cpSync(source, copy, { recursive: true });
    const launchWorker = (name: string, { config, isLastRelease }: WorkerVersion) => {
      const [build, configFolder] = isLastRelease ? [this.lastReleaseBuild, copy] : [PACKAGE_ROOT, source];
      const env = { CHAOS_FOLDER: folder, CHAOS_CONFIG: String(config), CHAOS_LAST_RELEASE: String(isLastRelease) };
      return this.#run(name, { build, args: ['worker', '--config', configFolder], env }, '{"ready"');
    };
    this.workers = ['worker-1', 'worker-2', 'worker-3'].map(
      (name) => new WorkerService(name, (version) => launchWorker(name, version), ledger, this.#closing.signal),
    );
  }

  async #run(name: string, { build, args, env }: CliCommand, readyText: string): Promise<Child> {
    const child = this.#supervisor.start(name, {
      file: process.execPath,
      args: [join(build, 'dist', 'cli', 'main.js'), ...args, '--json'],
      env: {
        PATH: process.env.PATH,
        DATABASE_URL: this.databaseUrl,
        TEMPORAL_ADDRESS: this.#temporalAddress,
        LONGWATCH_RATE_LIMIT: 'off',
        ...env,
      },
      // One log for each start, because waiting for `readyText` reads the whole file again and again.
      log: logFile(this.#folder, `${name}.${String(++this.#starts).padStart(4, '0')}`),
    });
    if (await child.becomesReady(async () => child.output().includes(readyText))) return child;
    await child.stop();
    throw new Error(`${name} ${child.describe()}`);
  }

  /** Gives the API's address and the admin's token. */
  async start(): Promise<{ url: string; token: string }> {
    await this.#supervisor.stopOrphans();
    await Promise.all([this.postgres.start(), this.temporal.start()]);
    const servers = { databaseUrl: this.databaseUrl, temporalAddress: this.#temporalAddress, env: {} };
    const [token] = await Promise.all([
      tokenFor(servers, ADMIN),
      ...[this.api, ...this.workers].map((each) => each.start()),
    ]);
    return { url: `http://${LOOPBACK}:${await this.#apiPort}`, token };
  }

  /** Kills Temporal, which comes back without its database. */
  emptyTemporal(): void {
    this.#isTemporalToBeEmptied = true;
    this.temporal.kill();
  }

  async stop(): Promise<void> {
    this.#closing.abort();
    for (const each of [this.api, ...this.workers, this.temporal]) each.kill();
    await this.#supervisor.stop();
  }
}

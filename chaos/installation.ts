import { randomInt } from 'node:crypto';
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

/** Below the range that the system hands out, so that nothing is given a server's port while it is down. */
function quietPort(): Promise<number> {
  return getPort({ host: LOOPBACK, port: Array.from({ length: 20 }, () => randomInt(20_000, 30_000)) });
}

class FixedPorts extends Ports {
  readonly #ports: Record<string, Promise<number>> = {};

  override choose(name: string): Promise<number> {
    return (this.#ports[name] ??= quietPort());
  }
}

/** Postgres, Temporal, the API and three workers, each a process of its own, with their data and logs in one folder. */
export class Installation {
  readonly postgres: Service;
  readonly temporal: Service;
  readonly api: Service;
  readonly workers: Service[];
  databaseUrl = '';
  #temporalAddress = '';
  readonly #apiPort = quietPort();
  readonly #folder: string;
  readonly #supervisor: Supervisor;
  readonly #closing = new AbortController();

  constructor(folder: string, ledger: Ledger) {
    prepareDataDir(folder);
    this.#folder = folder;
    this.#supervisor = new Supervisor(join(folder, 'processes'));
    const context = {
      dataDir: folder,
      env: process.env,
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
      const { address, child } = await startTemporal(context, false, []);
      this.#temporalAddress = address;
      return child;
    });
    this.api = service('api', async () => this.#run('api', ['serve', '--port', String(await this.#apiPort)], '{"url"'));
    const config = join(PACKAGE_ROOT, 'chaos', 'longwatch.config.ts');
    this.workers = ['worker-1', 'worker-2', 'worker-3'].map((name) =>
      service(name, () => this.#run(name, ['worker', '--config', config], '{"ready"')),
    );
  }

  async #run(name: string, args: string[], readyText: string): Promise<Child> {
    const child = this.#supervisor.start(name, {
      file: process.execPath,
      args: [join(PACKAGE_ROOT, 'dist', 'cli', 'main.js'), ...args, '--json'],
      env: {
        PATH: process.env.PATH,
        DATABASE_URL: this.databaseUrl,
        TEMPORAL_ADDRESS: this.#temporalAddress,
        LONGWATCH_RATE_LIMIT: 'off',
        CHAOS_FOLDER: this.#folder,
      },
      log: logFile(this.#folder, name),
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

  async stop(): Promise<void> {
    this.#closing.abort();
    for (const each of [this.api, ...this.workers, this.temporal]) each.kill();
    await this.#supervisor.stop();
  }
}

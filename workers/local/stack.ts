import { join, resolve } from 'node:path';
import { LongwatchError, messageOf } from '../../core/kernel/base/errors.js';
import type { Child } from './child.js';
import type { StackContext } from './context.js';
import { prepareDataDir } from './data-dir.js';
import { lockDataDir } from './lock.js';
import { Ports } from './ports.js';
import { type LocalPostgres, startPostgres } from './postgres/start.js';
import { serverFailed, type ServerName, serverStopped } from './server.js';
import { Supervisor } from './supervisor.js';
import { type LocalTemporal, startTemporal } from './temporal/start.js';

export interface LocalStackOptions {
  /** Holds both servers' data and logs. It is created if need be, and made private to the user. */
  dataDir: string;
  /** Whether to serve Temporal UI. Default: true. */
  ui?: boolean;
  /** TEMPORAL_ADDRESS and DATABASE_URL here each name a server to use instead of starting one. Default: `process.env`. */
  env?: NodeJS.ProcessEnv;
  /** Whether to try 7233, 8233 and 5432 before any free port. The folder's last ports come first. Default: true. */
  preferUsualPorts?: boolean;
  /** More arguments for `temporal server start-dev`. */
  temporalArgs?: string[];
  /** Receives warnings, and a line for each slow step such as an install. */
  progress?: (line: string) => void;
}

export interface LocalStack {
  temporalAddress: string;
  temporalUiUrl: string | null;
  databaseUrl: string;
  postgres: 'external' | 'installed' | 'conda' | 'pglite';
  /** Resolves if a server that we started exits by itself. The other keeps running until `stop`. */
  failure: Promise<LongwatchError>;
  /** Ends the servers that we started and frees the data folder. Safe to call again. */
  stop(this: void): Promise<void>;
}

/** Starts Temporal and Postgres on loopback, and resolves once both answer. */
export async function startLocalStack(options: LocalStackOptions): Promise<LocalStack> {
  const { env = process.env, progress = () => {} } = options;
  const dataDir = resolve(options.dataDir);
  const supervisor = new Supervisor(join(dataDir, 'processes'));
  let unlock: (() => void) | undefined;
  let servers: Promise<unknown>[] = [];
  let stopped: Promise<void> | undefined;
  const stop = () =>
    (stopped ??= (async () => {
      await supervisor.stop();
      // When one server fails to start, the other's start may still be writing to the folder.
      await Promise.allSettled(servers);
      unlock?.();
    })());

  const unexpectedExit = (name: ServerName, child: Child | undefined) =>
    new Promise<LongwatchError>((report) => {
      void child?.exited.then((ending) => {
        if (!supervisor.stopping) report(serverStopped(name, child, ending));
      });
    });

  try {
    prepareDataDir(dataDir);
    unlock = lockDataDir(dataDir);
    await supervisor.stopOrphans();

    const ports = new Ports(dataDir, options.preferUsualPorts ?? true);
    const context = { dataDir, env, progress, supervisor, ports };
    const starting = [provideTemporal(context, options), providePostgres(context)] as const;
    servers = [...starting];
    const [temporal, postgres] = await Promise.all(starting);
    ports.save();

    return {
      temporalAddress: temporal.address,
      temporalUiUrl: temporal.uiUrl,
      databaseUrl: postgres.url,
      postgres: postgres.kind,
      failure: Promise.race([unexpectedExit('Temporal', temporal.child), unexpectedExit('Postgres', postgres.child)]),
      stop,
    };
  } catch (error) {
    await stop();
    throw error instanceof LongwatchError ? error : dataDirUnusable(dataDir, error);
  }
}

async function provideTemporal(context: StackContext, options: LocalStackOptions): Promise<LocalTemporal> {
  const address = context.env.TEMPORAL_ADDRESS;
  if (address) return { address, uiUrl: null };
  return startTemporal(context, options.ui ?? true, options.temporalArgs ?? []).catch(rethrowAsFailureOf('Temporal'));
}

async function providePostgres(context: StackContext): Promise<LocalPostgres> {
  const url = context.env.DATABASE_URL;
  if (url) return { url, kind: 'external' };
  return startPostgres(context).catch(rethrowAsFailureOf('Postgres'));
}

function rethrowAsFailureOf(name: ServerName): (error: unknown) => never {
  return (error) => {
    if (error instanceof LongwatchError) throw error;
    throw serverFailed(name, `${name} did not start: ${messageOf(error)}. Fix that`, error);
  };
}

function dataDirUnusable(dataDir: string, cause: unknown): LongwatchError {
  const message = `${dataDir} cannot be the data folder (${messageOf(cause)}). Use a folder that you own and can write to.`;
  return new LongwatchError('data_dir_unusable', message, { cause });
}

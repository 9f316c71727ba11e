import { execFile } from 'node:child_process';
import { readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { type CacheEntry, cacheDir, cachedPath } from '../cache.js';
import type { Account } from '../child.js';
import { CONDA_PREFIX, findCondaClient, installFromConda } from '../conda.js';
import type { InstallContext } from '../context.js';
import { isExecutable, onPath } from '../files.js';

const OLDEST_MAJOR = 15;
const CONDA_MAJOR = 17;

/** Where packages keep servers that are not on PATH: each folder that matches holds a `bin`. */
const PACKAGE_FOLDERS = [
  { parent: '/usr/lib/postgresql', name: /^\d+$/ },
  { parent: '/usr', name: /^pgsql-\d+$/ },
  { parent: '/opt/homebrew/opt', name: /^postgresql(@\d+)?$/ },
  { parent: '/usr/local/opt', name: /^postgresql(@\d+)?$/ },
  { parent: '/home/linuxbrew/.linuxbrew/opt', name: /^postgresql(@\d+)?$/ },
];

export interface Binaries {
  bin: string;
  major: number;
}

export interface Wanted {
  /** The account that must be able to run the server. */
  account?: Account;
  /** Default: any supported version. */
  major?: number;
}

/** The first suitable server on PATH, else the newest in the packages' folders. */
export async function findInstalledPostgres(env: NodeJS.ProcessEnv, wanted: Wanted): Promise<Binaries | undefined> {
  for (const program of [...onPath('postgres', env), ...packagedServers()]) {
    const found = await inspect(program, env, wanted);
    if (found) return found;
  }
  return undefined;
}

/** conda-forge's server, installed into our cache on first use. Undefined if no conda client can install it. */
export async function findCondaPostgres(context: InstallContext, wanted: Wanted): Promise<Binaries | undefined> {
  const { env } = context;
  const major = wanted.major ?? CONDA_MAJOR;
  const entry: CacheEntry = {
    // The account that runs the server usually has no access to root's own cache.
    cache: wanted.account && !anyoneMayEnter(cacheDir(env)) ? '/var/cache/longwatch' : cacheDir(env),
    name: `postgresql-${major}`,
    program: join(CONDA_PREFIX, 'bin', 'postgres'),
  };
  if (!isExecutable(cachedPath(entry))) {
    const client = findCondaClient(env);
    if (!client) return undefined;
    await installFromConda(context, { client, spec: `postgresql=${major}`, entry });
  }
  const found = await inspect(cachedPath(entry), env, wanted);
  if (!found) throw new Error(`${cachedPath(entry)} does not run`);
  return found;
}

/** Postgres gets none of the user's locale or PG variables. */
export function postgresEnv({ PATH, LD_LIBRARY_PATH }: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { PATH, LD_LIBRARY_PATH, LC_ALL: 'C', TZ: 'UTC' };
}

async function inspect(program: string, env: NodeJS.ProcessEnv, wanted: Wanted): Promise<Binaries | undefined> {
  if (!isExecutable(program)) return undefined;
  const bin = [dirname(realpathSync(program)), dirname(program)].find((folder) =>
    ['postgres', 'initdb'].every((name) => isExecutable(join(folder, name))),
  );
  if (!bin) return undefined;
  try {
    const options = { env: postgresEnv(env), cwd: '/', timeout: 30_000, ...wanted.account };
    const { stdout } = await promisify(execFile)(join(bin, 'postgres'), ['--version'], options);
    const major = Number(/\(PostgreSQL\) (\d+)/.exec(stdout)?.[1]);
    return major >= OLDEST_MAJOR && major === (wanted.major ?? major) ? { bin, major } : undefined;
  } catch {
    return undefined;
  }
}

function packagedServers(): string[] {
  return PACKAGE_FOLDERS.flatMap(({ parent, name }) =>
    namesIn(parent)
      .filter((child) => name.test(child))
      .toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }))
      .map((child) => join(parent, child, 'bin', 'postgres')),
  );
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function anyoneMayEnter(folder: string): boolean {
  const mode = statSync(folder, { throwIfNoEntry: false })?.mode ?? 0o755;
  return (mode & 0o001) !== 0 && (folder === dirname(folder) || anyoneMayEnter(dirname(folder)));
}

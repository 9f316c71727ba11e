import { rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type CacheEntry, installInCache } from './cache.js';
import type { InstallContext } from './context.js';
import { isExecutable, onPath } from './files.js';

/** The folder of a cache entry that holds the conda environment. */
export const CONDA_PREFIX = 'env';

export function findCondaClient(env: NodeJS.ProcessEnv): string | undefined {
  // A client that is set up as a shell function is not on PATH, but names its program in a variable.
  const named = [env.MAMBA_EXE ?? [], env.CONDA_EXE ?? []].flat().filter(isExecutable);
  return [...['micromamba', 'mamba', 'conda'].flatMap((name) => onPath(name, env)), ...named][0];
}

export interface CondaInstall {
  client: string;
  /** A package with an optional version, such as `postgresql=17`. */
  spec: string;
  entry: CacheEntry;
}

/** Installs a package from conda-forge into our cache, and returns the path of its program. */
export function installFromConda(context: InstallContext, { client, spec, entry }: CondaInstall): Promise<string> {
  context.progress(`Installing ${spec} from conda-forge into ${entry.cache}. This happens once.`);
  return installInCache(entry, async (folder) => {
    // Each install has its own download folder, so that a racing or killed install cannot damage this one.
    const downloads = join(folder, 'downloads');
    const prefix = join(folder, CONDA_PREFIX);
    const installer = context.supervisor.start(`install-${entry.name}`, {
      file: client,
      args: ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', spec],
      env: { ...context.env, CONDA_PKGS_DIRS: downloads, CONDA_ALLOW_SOFTLINKS: 'false' },
      log: join(folder, 'install.log'),
    });
    if (!(await installer.succeeds())) throw new Error(`${basename(client)} ${installer.describe()}`);
    rmSync(downloads, { recursive: true, force: true });
  });
}

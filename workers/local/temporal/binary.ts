import { mkdirSync, readdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../../../core/kernel/base/errors.js';
import { type CacheEntry, cacheDir, cachedPath, installInCache } from '../cache.js';
import { ownProgram } from '../child.js';
import { CONDA_PREFIX, findCondaClient, installFromConda } from '../conda.js';
import type { InstallContext } from '../context.js';
import { isExecutable, onPath } from '../files.js';
import { serverFailed } from '../server.js';
import { Supervisor } from '../supervisor.js';

/** The path of the `temporal` CLI: from PATH or our cache, else installed from conda-forge, else downloaded. */
export async function findTemporal(options: Partial<InstallContext> = {}): Promise<string> {
  const { env = process.env, progress = () => {}, supervisor = new Supervisor() } = options;
  const context = { env, progress, supervisor };
  const entry = { cache: cacheDir(env), name: 'temporal', program: join(CONDA_PREFIX, 'bin', 'temporal') };
  const found = [...onPath('temporal', env), cachedPath(entry)].find(isExecutable);
  if (found) return found;

  const client = findCondaClient(env);
  const installs = [() => download(context, entry)];
  if (client) installs.unshift(() => installFromConda(context, { client, spec: 'temporalio-cli', entry }));

  const reasons: string[] = [];
  for (const install of installs) {
    try {
      return await install();
    } catch (error) {
      if (supervisor.stopping) throw error;
      reasons.push(messageOf(error));
    }
  }
  throw serverFailed(
    'Temporal',
    `The Temporal CLI is not on PATH and could not be installed: ${reasons.join('; ')}. ` +
      'Check the network, install it yourself (`brew install temporal`, or see https://docs.temporal.io/cli)',
  );
}

function download({ env, progress, supervisor }: InstallContext, entry: CacheEntry): Promise<string> {
  progress(`Downloading the Temporal CLI into ${entry.cache}. This happens once.`);
  return installInCache(entry, async (folder) => {
    const program = join(folder, entry.program);
    const bin = dirname(program);
    mkdirSync(bin, { recursive: true });
    const log = join(folder, 'install.log');
    const downloader = supervisor.start('download-temporal', { ...ownProgram('temporal/download', bin), env, log });
    if (!(await downloader.succeeds())) throw new Error(`the download ${downloader.describe()}`);
    // The SDK names the file after itself and its version.
    const [downloaded] = readdirSync(bin).filter((name) => name.startsWith('temporal-'));
    if (downloaded) renameSync(join(bin, downloaded), program);
  });
}

import { join } from 'node:path';
import { LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';
import { clusterFolder, startOverAdvice, type Cluster, type Engine } from './cluster.js';
import type { StackContext } from '../context.js';
import { pgliteEngine } from '../pglite/engine.js';
import { postgresAccount } from './account.js';
import { findCondaPostgres, findInstalledPostgres } from './binary.js';
import { nativeEngine } from './native-engine.js';

/** A cluster keeps the engine that made it. A new one gets an installed Postgres, else conda's, else PGlite. */
export async function chooseEngine(context: StackContext, cluster: Cluster | undefined): Promise<Engine> {
  if (cluster?.kind === 'pglite') return pgliteEngine(context, cluster);
  const account = postgresAccount(join(clusterFolder(context.dataDir), 'data'));
  const wanted = { account, major: cluster?.major };

  // Builds differ in their options and extensions, so a cluster is never opened by another kind.
  if (cluster?.kind !== 'conda') {
    const installed = await findInstalledPostgres(context.env, wanted);
    if (installed) return { kind: 'installed', ...nativeEngine(context, installed.bin, account) };
    if (cluster) throw engineMissing(context, `an installed Postgres ${cluster.major}`, 'Put its programs on PATH');
  }

  const conda = await findCondaPostgres(context, wanted).catch((error: unknown) => {
    if (context.supervisor.stopping) throw error;
    context.progress(`Postgres could not be installed from conda-forge: ${messageOf(error)}.`);
  });
  if (conda) return { kind: 'conda', ...nativeEngine(context, conda.bin, account) };
  const remedy = 'Put micromamba on PATH and check the network';
  if (cluster) throw engineMissing(context, `conda-forge's Postgres ${cluster.major}`, remedy);
  return pgliteEngine(context, undefined);
}

function engineMissing({ dataDir }: StackContext, maker: string, remedy: string): LongwatchError {
  const what = `The database in ${dataDir} was made by ${maker}, which is no longer available`;
  return new LongwatchError('data_dir_unusable', `${what}. ${remedy}, ${startOverAdvice(dataDir)}.`);
}

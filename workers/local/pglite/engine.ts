import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { ownProgram } from '../child.js';
import { startOverAdvice, type Cluster, type Engine } from '../postgres/cluster.js';
import type { StackContext } from '../context.js';
import { logFile } from '../data-dir.js';
import { serverFailed } from '../server.js';

/** The Postgres major version inside our PGlite. It cannot open a database made by another major version. */
export const PGLITE_MAJOR = 19;

export function pgliteEngine({ dataDir, progress, supervisor }: StackContext, cluster: Cluster | undefined): Engine {
  if (cluster && cluster.major !== PGLITE_MAJOR) {
    throw new LongwatchError(
      'data_dir_unusable',
      `The database in ${dataDir} was made by PGlite's Postgres ${cluster.major}, and this Longwatch has ${PGLITE_MAJOR}. ` +
        `Go back to the Longwatch that made it, ${startOverAdvice(dataDir)}.`,
    );
  }
  progress(
    'Using PGlite, the last resort: it runs one transaction at a time, and a power cut can damage its data. ' +
      'For real work set DATABASE_URL, or install Postgres 15 or later and use a new data folder.',
  );
  const run = (...args: string[]) =>
    supervisor.start('pglite', { ...ownProgram('pglite/main', ...args), env: {}, log: logFile(dataDir, 'postgres') });

  return {
    kind: 'pglite',
    async initialize(draft) {
      const child = run(draft);
      if (await child.succeeds()) return;
      throw serverFailed('Postgres', `The database could not be created: PGlite ${child.describe()}. See ${child.log}`);
    },
    launch: (folder, port) => run(folder, String(port)),
  };
}

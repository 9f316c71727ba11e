import { type Command, ownProgram } from './child.js';
import type { Cluster } from './cluster.js';
import type { StackContext } from './context.js';
import { logFile } from './data-dir.js';
import type { Engine } from './postgres-engine.js';
import { serverFailed } from './server.js';

export function pgliteEngine({ dataDir, progress, supervisor }: StackContext, _cluster: Cluster | undefined): Engine {
  progress('Using PGlite.');
  const command = (...args: string[]): Command => ({
    ...ownProgram('pglite-main', ...args),
    env: { TZ: 'UTC' },
    log: logFile(dataDir, 'postgres'),
  });
  return {
    kind: 'pglite',
    async initialize(draft) {
      const child = supervisor.start('pglite', command(draft));
      if (!(await child.succeeds())) throw serverFailed('Postgres', `PGlite ${child.describe()}. See ${child.log}`);
    },
    launch: (folder, port) => supervisor.start('pglite', command(folder, String(port))),
  };
}

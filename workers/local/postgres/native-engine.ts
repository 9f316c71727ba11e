import { chmodSync, chownSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Account } from '../child.js';
import { DATABASE_USER, type Engine } from './cluster.js';
import type { StackContext } from '../context.js';
import { logFile } from '../data-dir.js';
import { readText } from '../files.js';
import { LOOPBACK } from '../ports.js';
import { needsRealPath, withAccess } from './account.js';
import { postgresEnv } from './binary.js';
import { serverFailed } from '../server.js';

const SETTINGS = [`listen_addresses=${LOOPBACK}`, 'unix_socket_directories='];

/** A real Postgres server, run from the programs in `bin`. */
export function nativeEngine(context: StackContext, bin: string, account: Account | undefined): Omit<Engine, 'kind'> {
  const { dataDir, supervisor } = context;
  const run = (program: string, folder: string, args: (path: string) => string[]) =>
    withAccess(folder, account, (path, descriptor) =>
      supervisor.start(program, {
        file: join(bin, program),
        args: args(path),
        env: postgresEnv(context.env),
        log: logFile(dataDir, 'postgres'),
        account,
        descriptor,
      }),
    );

  return {
    async initialize(draft) {
      if (account) grantOwnership(draft, account);
      const initdb = run('initdb', draft, (path) => [
        `--pgdata=${join(path, 'data')}`,
        `--pwfile=${join(path, 'password')}`,
        `--username=${DATABASE_USER}`,
        '--auth=scram-sha-256',
        '--encoding=UTF8',
        '--locale=C',
      ]);
      if (await initdb.succeeds()) return;
      const remedy = needsRealPath ? 'Run as a user other than root' : `See ${initdb.log}`;
      throw serverFailed('Postgres', `The database could not be created: initdb ${initdb.describe()}. ${remedy}`);
    },

    launch(folder, port) {
      removeStalePidFile(folder, supervisor.recorded('postgres')?.pid);
      const settings = [...SETTINGS, `port=${port}`].flatMap((setting) => ['-c', setting]);
      return run('postgres', folder, (path) => ['-D', join(path, 'data'), ...settings]);
    },
  };
}

function grantOwnership(draft: string, { uid, gid }: Account): void {
  chmodSync(draft, 0o711);
  for (const name of ['data', 'password']) chownSync(join(draft, name), uid, gid);
}

/**
 * Postgres refuses to start while the pid in its file exists, even as a zombie or as some other program.
 * The server that we recorded has been stopped by now. The file of a server that someone else started is kept.
 */
function removeStalePidFile(folder: string, endedPid: number | undefined): void {
  const path = join(folder, 'data', 'postmaster.pid');
  const text = readText(path);
  if (text === '' || (text && Number.parseInt(text) === endedPid)) rmSync(path);
}

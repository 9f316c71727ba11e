// The benchmark uses this too, so it must not use Mocha's hooks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chmod, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { accepts, anyFreePort } from '../../workers/local/ports.js';
import { postgresAccount } from '../../workers/local/postgres/account.js';
import { until } from './until.js';

/** Looks for a program on the PATH, and in /usr/sbin, where Debian puts PgBouncer. */
export function findProgram(name: string): string | undefined {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** PgBouncer in transaction mode, which delivers no NOTIFY. It has few server connections, and hands them out in turn. */
export async function startPgBouncer(program: string, databaseUrl: string) {
  const url = new URL(databaseUrl);
  const port = await anyFreePort();
  const folder = await mkdtemp(join(tmpdir(), 'longwatch-pgbouncer-'));
  const settings = `[databases]
* = host=${url.hostname} port=${url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`;
  await writeFile(join(folder, 'pgbouncer.ini'), settings);
  await writeFile(join(folder, 'users.txt'), `"${url.username}" "${decodeURIComponent(url.password)}"\n`);
  // PgBouncer refuses to run as root.
  const account = postgresAccount(folder);
  if (account) await chmod(folder, 0o755);
  const child = spawn(program, ['pgbouncer.ini'], { cwd: folder, ...account, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  child.stderr.on('data', (text: Buffer) => (log += text.toString()));
  const closed = once(child, 'close');
  async function stop(): Promise<void> {
    child.kill('SIGKILL');
    await closed;
    await rm(folder, { recursive: true, force: true });
  }

  try {
    await until(() => {
      if (child.exitCode !== null) throw new Error(`It exited with code ${child.exitCode}.`);
      return accepts(port);
    });
  } catch (cause) {
    await stop();
    throw new Error(`PgBouncer did not start: ${log}`, { cause });
  }
  url.host = `127.0.0.1:${port}`;
  return { url: url.href, stop };
}

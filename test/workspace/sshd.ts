// A real OpenSSH server on a loopback port. It runs as the tests' own account, with its keys and config in a temporary folder.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { delimiter, join } from 'node:path';
import getPort from 'get-port';
import type { SshOptions } from '../../index.js';
import { tempFolder } from '../support/cleanup.js';
import { tcpProxy } from '../support/proxy.js';
import { skipWithout } from '../support/skip.js';
import { until } from '../support/until.js';

const PATH = ['/usr/bin', '/bin', process.env.PATH, '/usr/sbin'].join(delimiter);

const find = (program: string) =>
  PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find((file) => existsSync(file));

/** Makes a key pair, and returns the public key. */
export function makeKey(file: string): string {
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', file]);
  return readFileSync(`${file}.pub`, 'utf8');
}

/** Starts one server for the enclosing suite. */
export function useSshd() {
  let [top, hostKey, port] = ['', '', 0];
  let server;
  // The space and the percent sign show that paths reach `ssh` as they are.
  const identityFile = () => join(top, 'client 100%d key');

  before(async function () {
    if (process.platform !== 'linux') skipWithout(this, 'linux');
    if (!find('sshd') || !find('ssh')) skipWithout(this, 'sshd');
    if (!find('python3')) skipWithout(this, 'python');
    top = mkdtempSync(join(tmpdir(), 'longwatch-sshd-'));
    port = await getPort({ host: '127.0.0.1' });
    hostKey = makeKey(join(top, 'host'));
    writeFileSync(join(top, 'authorized'), makeKey(identityFile()));
    // Like many real accounts, this one prints something at each login.
    writeFileSync(join(top, '.bashrc'), "printf 'Welcome.\\nNo newline'");
    const config = [
      `ListenAddress 127.0.0.1:${port}`,
      `HostKey "${top}/host"`,
      `AuthorizedKeysFile "${top}/authorized"`,
      `SetEnv "HOME=${top}" "PATH=${PATH}"`,
      'PidFile none',
      'StrictModes no',
      'PermitUserRC no',
      'AuthenticationMethods publickey',
      'MaxStartups 100',
    ];
    writeFileSync(join(top, 'config'), config.join('\n'));
    // As root, Debian's sshd needs this empty folder, which its service would make.
    if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
    server = spawn(find('sshd'), ['-D', '-e', '-f', join(top, 'config')], { stdio: ['ignore', 'ignore', 'pipe'] });
    let log = '';
    server.stderr.on('data', (chunk) => (log += chunk));
    await until(() => log.includes('Server listening') || server.exitCode !== null);
    if (server.exitCode !== null) throw new Error(`sshd did not start: ${log}`);
  });

  after(async () => {
    if (server?.kill()) await once(server, 'exit');
    if (top) rmSync(top, { recursive: true, force: true });
  });

  /** Options for one test, with a remote folder of its own. */
  function host(through = port) {
    const folder = join(tempFolder(), "jobs' $folders");
    const knownHostsFile = join(tempFolder(), 'known hosts');
    writeFileSync(knownHostsFile, `[127.0.0.1]:${through} ${hostKey}`);
    const account = { user: userInfo().username, identityFile: identityFile() };
    const options: SshOptions = { host: '127.0.0.1', port: through, ...account, knownHostsFile, folder };
    const instances = () => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
    return { options, instances };
  }

  return {
    host,
    /** The same, behind a proxy with which the test can take the network away. */
    async distantHost() {
      const network = await tcpProxy(`127.0.0.1:${port}`);
      return { ...host(Number(network.address.split(':')[1])), network };
    },
  };
}

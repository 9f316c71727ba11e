import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { messageOf } from '../../../core/kernel/base/errors.js';
import type { Env } from '../../../core/kernel/turns/models.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { within } from '../../../core/kernel/base/timeouts.js';
import type { ReadyShell } from '../../../core/workspace/config.js';
import { Command, type Launch } from './command.js';
import { canPinFolders } from './disk.js';
import { makeTempDir, removeTempDir, type TempDir } from './temp-dir.js';

/** `hidden` lists the worker's folders that the sandbox must hide, although they are inside a mounted system folder. */
export type Confinement = { bwrap: string; hidden: string[] } | { problem: string };

type ShellOptions = Pick<ReadyShell, 'network' | 'env'>;

const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const PROBE_MS = 10_000;

/** Mounted read-only. Not all of /usr or /etc, because /usr/src may have the worker's app, and /etc has secrets. */
const SYSTEM = [
  ...['', '/usr', '/usr/local'].flatMap((top) =>
    ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'include', 'share'].map((name) => `${top}/${name}`),
  ),
  ...['alternatives', 'ld.so.cache', 'passwd', 'group', 'nsswitch.conf', 'ssl/certs', 'ssl/cert.pem'].map(inEtc),
  ...['pki/tls/certs', 'pki/ca-trust', 'ca-certificates', 'os-release'].map(inEtc),
];
const NETWORK = ['resolv.conf', 'hosts'].map(inEtc);

function inEtc(name: string): string {
  return `/etc/${name}`;
}

/** Bubblewrap may be installed and still not work, as in many containers. So this runs a test command in it. */
export async function findConfinement(env: Env, shell: ShellOptions): Promise<Confinement> {
  if (!canPinFolders) return { problem: 'bubblewrap needs Linux with /proc' };
  const bwrap = (env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, 'bwrap'))
    .find((file) => isAbsolute(file) && existsSync(file));
  if (!bwrap) return { problem: 'bubblewrap (bwrap) is not on PATH' };

  const isShown = (folder: string) => SYSTEM.some((system) => folder.startsWith(`${system}/`)) && existsSync(folder);
  const confinement = { bwrap, hidden: [process.cwd(), env.HOME ?? ''].filter(isShown) };
  const tempDir = await makeTempDir(env);
  const probe = new Command(launchIn(tempDir, confinement, shell), ': > probe', 1000);
  const { exitCode, output } = await within(PROBE_MS, () => probe.finished).catch((error: unknown) => ({
    exitCode: undefined,
    output: messageOf(error),
  }));
  await probe.end();
  await removeTempDir(tempDir.top);
  return exitCode === 0 ? confinement : { problem: `bubblewrap does not work here (${shorten(output.trim(), 200)})` };
}

export function unconfinedWarning({ problem }: { problem: string }): string {
  return `The shell is NOT confined, because ${problem}. Commands can read and change all that the worker's account can, its secrets included, and use its network.`;
}

export function launchIn({ files, tmp }: TempDir, confinement: Confinement, shell: ShellOptions): Launch {
  const envWith = (path: string, home: string) => ({
    PATH: path,
    HOME: home,
    TMPDIR: home,
    LANG: 'C.UTF-8',
    ...shell.env,
  });
  if (!('bwrap' in confinement))
    return { prefix: [], extraProcesses: 0, cwd: files, env: envWith(`${PATH}:/opt/homebrew/bin`, tmp) };

  const prefix = [
    [confinement.bwrap, '--unshare-all', ...(shell.network ? ['--share-net'] : [])],
    ['--die-with-parent', '--new-session', '--cap-drop', 'ALL', '--hostname', 'localhost'],
    ...SYSTEM.map(readOnly),
    ...(shell.network ? NETWORK.map(readOnly) : []),
    ...confinement.hidden.map((folder) => ['--tmpfs', folder]),
    ['--proc', '/proc', '--dev', '/dev', '--bind', tmp, '/tmp', '--bind', files, '/workspace'],
    ['--remount-ro', '/', '--chdir', '/workspace', '--'],
  ].flat();
  // Bubblewrap gets the same minimal environment, because commands can read the environment of the first process.
  return { prefix, extraProcesses: 2, cwd: '/', env: envWith(PATH, '/tmp') };
}

/** A link such as /bin stays a link, so that a hidden folder does not show under its other name. */
function readOnly(path: string): string[] {
  if (!existsSync(path)) return [];
  const staysLink = !path.startsWith('/etc/') && lstatSync(path).isSymbolicLink();
  return staysLink ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path];
}

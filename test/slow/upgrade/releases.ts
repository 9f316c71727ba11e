import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';

/** The builds that today's must take over from. Add each release, and remove none. `lacks` names entries of `FEATURES`. */
export const RELEASES = [
  { name: 'schema 7', commit: 'a4859352233519ced06c8e4aed34c6f730309ea2', lacks: ['releases', 'investigations'] },
  { name: 'format version 1', commit: '954ae6268c83a0e7c18dc6c92afc0f0bde1fdbe1', lacks: [] },
];

const run = (cwd: string, command: string, ...args: string[]) =>
  promisify(execFile)(command, args, { cwd, timeout: 480_000, env: { ...process.env, GIT_TERMINAL_PROMPT: '0' } });

export async function requireCommit(repository: string, commit: string) {
  const find = () => run(repository, 'git', 'cat-file', '-e', `${commit}^{commit}`);
  await find()
    .catch(() => run(repository, 'git', 'fetch', '--no-tags', 'origin', commit).then(find))
    .catch((error) => {
      throw new Error(
        `The commit ${commit} is not in this clone, and could not be fetched from origin (${error.message.trim()}). ` +
          'Run `git fetch --unshallow`, or run the test in a full clone.',
      );
    });
}

const lockOf = (folder: string) => readFileSync(join(folder, 'package-lock.json'), 'utf8');

/** Whether every package that a release locked is installed here, in the same place and at the same version. */
function canBorrowPackages(folder: string) {
  const [wanted, present] = [folder, PACKAGE_ROOT].map((each) => JSON.parse(lockOf(each)).packages);
  return Object.keys(wanted).every((path) => !path || wanted[path].version === present[path]?.version);
}

/** Builds a commit by its own build script, once, and gives its folder. From there Node also finds our packages. */
export async function buildOf(commit: string) {
  const folder = join(PACKAGE_ROOT, 'node_modules', '.cache', 'longwatch-releases', commit);
  const stamp = join(folder, 'built-beside');
  const lock = createHash('sha256').update(lockOf(PACKAGE_ROOT)).digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === lock) return folder;

  await requireCommit(PACKAGE_ROOT, commit);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  await run(PACKAGE_ROOT, 'git', 'archive', '--output', join(folder, 'source.tar'), commit);
  await run(folder, 'tar', '-xf', 'source.tar');
  if (!canBorrowPackages(folder))
    await run(folder, 'npm', 'ci', '--prefix=.', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
  await run(folder, process.execPath, 'scripts/build.js');
  writeFileSync(stamp, lock);
  return folder;
}

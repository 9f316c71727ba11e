import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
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

/**
 * Builds a commit with its own packages and build script, once, and returns its folder. The folder is not under
 * node_modules/, where the compiler refuses to write declarations. Several processes may call it at once.
 */
export async function buildOf(commit: string) {
  const folder = join(PACKAGE_ROOT, '.cache', 'releases', commit);
  const stamp = join(folder, 'built');
  if (existsSync(stamp)) return folder;

  await requireCommit(PACKAGE_ROOT, commit);
  mkdirSync(dirname(folder), { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  try {
    await build(commit, draft);
    // Another process may have finished first.
    if (existsSync(stamp)) return folder;
    rmSync(folder, { recursive: true, force: true });
    renameSync(draft, folder);
    return folder;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

async function build(commit: string, folder: string) {
  await run(PACKAGE_ROOT, 'git', 'archive', '--output', join(folder, 'source.tar'), commit);
  await run(folder, 'tar', '-xf', 'source.tar');
  await run(
    folder,
    'npm',
    'ci',
    '--prefix=.',
    '--include=dev',
    '--ignore-scripts',
    '--prefer-offline',
    '--no-audit',
    '--no-fund',
  );
  await run(folder, process.execPath, 'scripts/build.js');
  writeFileSync(join(folder, 'built'), '');
}

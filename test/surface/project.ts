import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { tempFolder } from '../support/cleanup.js';

/** A project with these files and folders of ours, and `files` written on top. */
export function projectWith(copied: string[], files: Record<string, string>) {
  const folder = tempFolder();
  for (const name of ['package.json', ...copied])
    cpSync(join(PACKAGE_ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(folder, 'node_modules'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const run = (tool: string, ...args: string[]) =>
    spawnSync(join(PACKAGE_ROOT, 'node_modules', '.bin', tool), args, { cwd: folder, encoding: 'utf8' });
  return { folder, run };
}

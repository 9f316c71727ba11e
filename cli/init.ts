import { existsSync } from 'node:fs';
import { appendFile, cp, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { PACKAGE_ROOT } from '../client/kernel/base/package.js';
import { invalidRequest, LongwatchError, messageOf } from '../core/kernel/base/errors.js';
import { command, report, type Flags } from './kernel/base/output.js';

const EXAMPLES = join(PACKAGE_ROOT, 'examples');
const IGNORED = ['node_modules/', '.longwatch/', '.env', 'support-ledger.jsonl'];

/** Copies the support desk into a folder. It overwrites nothing. */
export async function init(folder: string, flags: Flags): Promise<void> {
  const target = resolve(folder);
  const support = (await readdir(join(EXAMPLES, 'support'))).filter((file) => file.endsWith('.ts'));
  const files = ['longwatch.config.ts', ...support.map((file) => join('support', file))];
  const taken = [...files, 'longwatch.config.js', 'longwatch.config.mjs', 'longwatch.config.mts'].find((file) =>
    existsSync(join(target, file)),
  );
  if (taken)
    throw new LongwatchError(
      'already_exists',
      `${join(target, taken)} exists, so nothing was written. Run \`longwatch dev\`, or name another folder.`,
    );

  try {
    await mkdir(target, { recursive: true });
    for (const file of files) await cp(join(EXAMPLES, file), join(target, file));
    if (!existsSync(join(target, 'package.json')))
      await writeFile(join(target, 'package.json'), '{ "private": true, "type": "module" }\n');
    await ignore(join(target, '.gitignore'));
  } catch (cause) {
    const message = `${target} cannot be written to (${messageOf(cause)}). Name another folder.`;
    throw invalidRequest(message, { cause });
  }
  const start = command(folder === '.' ? 'dev' : `dev --config ${folder}`);
  report(flags, { folder: target, files }, `Wrote a support desk: ${files.join(', ')}.\nStart it with ${start}`);
}

async function ignore(file: string): Promise<void> {
  const text = await readFile(file, 'utf8').catch(() => '');
  const listed = new Set(text.split('\n').map((line) => line.trim().replace(/^\/|\/$/g, '')));
  const missing = IGNORED.filter((pattern) => !listed.has(pattern.replace(/\/$/, '')));
  if (missing.length > 0) await appendFile(file, `${text && !text.endsWith('\n') ? '\n' : ''}${missing.join('\n')}\n`);
}

import { chmodSync, existsSync, mkdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { needsRealPath } from './postgres/account.js';

const LOG_LIMIT_BYTES = 10 * 1024 * 1024;

export function prepareDataDir(dataDir: string): void {
  mkdirSync(dataDir, { recursive: true });
  chmodSync(dataDir, needsRealPath ? 0o711 : 0o700);
  mkdirSync(join(dataDir, 'logs'), { recursive: true, mode: 0o700 });
  const gitignore = join(dataDir, '.gitignore');
  if (!existsSync(gitignore)) writeFileSync(gitignore, '*\n');
}

/** The path of a server's log. A log over the limit is first rotated to `.old`, replacing the previous one. */
export function logFile(dataDir: string, name: string): string {
  const path = join(dataDir, 'logs', `${name}.log`);
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > LOG_LIMIT_BYTES) renameSync(path, `${path}.old`);
  return path;
}

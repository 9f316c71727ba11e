import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { identify, isRunning, ProcessIdentity } from '../../activities/kernel/processes/table.js';
import { codeOf, LongwatchError } from '../../core/kernel/base/errors.js';
import { readJson, writeJson } from './files.js';

/**
 * Locks the data folder for this process, and returns the function that unlocks it.
 *
 * The lock is a folder that holds one file, naming its owner. A folder can be renamed only onto an empty one, so one
 * contender wins. The file's name is unique, so removing a dead owner's file can never remove a new owner's.
 */
export function lockDataDir(dataDir: string): () => void {
  const lock = join(dataDir, 'lock');
  const ours = `${randomUUID()}.json`;
  const claim = mkdtempSync(`${lock}-`);
  try {
    writeJson(join(claim, ours), identify(process.pid));
    mkdirSync(lock, { recursive: true, mode: 0o700 });
    while (!replaceIfEmpty(lock, claim)) evictDeadOwner(lock, dataDir);
  } finally {
    rmSync(claim, { recursive: true, force: true });
  }
  return () => rmSync(join(lock, ours), { force: true });
}

function replaceIfEmpty(lock: string, claim: string): boolean {
  try {
    renameSync(claim, lock);
    return true;
  } catch (error) {
    if (codeOf(error) === 'ENOTEMPTY' || codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

function evictDeadOwner(lock: string, dataDir: string): void {
  for (const file of readdirSync(lock)) {
    const owner = readJson(join(lock, file), ProcessIdentity);
    if (owner && isRunning(owner)) {
      throw new LongwatchError(
        'data_dir_in_use',
        `${dataDir} is in use by another Longwatch (pid ${owner.pid}). Stop that one, or use another data folder.`,
      );
    }
    rmSync(join(lock, file), { force: true });
  }
}

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const cleanups: (() => unknown)[] = [];

/** Runs after the current test, the last one registered first. */
export function afterTest(cleanup: () => unknown) {
  cleanups.unshift(cleanup);
}

export async function runCleanups() {
  for (const cleanup of cleanups.splice(0)) await cleanup();
}

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'longwatch-test-'));
  afterTest(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

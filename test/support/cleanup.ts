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

const checks: (() => void)[] = [];

/** Fails the current test if `check` throws once the test's body has passed. */
export function checkAfterTest(check: () => void) {
  checks.push(check);
}

/** The checks run as part of the test, because a hook that throws ends the whole run. */
export function addChecks(this: Mocha.Context) {
  const test = this.currentTest;
  const body = test.fn as Mocha.AsyncFunc;
  checks.length = 0;
  if (!body || body.length > 0) return;
  test.fn = async function (this: Mocha.Context) {
    await body.call(this);
    for (const check of checks) check();
  };
}

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'longwatch-test-'));
  afterTest(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

import { sharedServers } from './servers.js';

/** What a machine may lack, and what to do about it. */
const REMEDIES = {
  bubblewrap: 'Install bubblewrap, and allow user namespaces.',
  chromium: 'Install Chromium or Chrome, or set CHROMIUM to its executable.',
  corpus: 'Set LONGWATCH_CORPUS to the folder of recorded data.',
  linux: 'Run the tests on Linux.',
  ntfy: 'Install the ntfy server, version 2.16 or later.',
  opencode: 'The slow tests install it with npm, so check that npm can reach its registry.',
  openssl: 'Install OpenSSL.',
  pgbouncer: 'Install PgBouncer.',
  postgres: 'Install Postgres. These tests cannot run on PGlite.',
  ps: 'Install ps (the package procps).',
  python: 'Install Python 3.8 or later.',
  sshd: "Install OpenSSH's server and client. No system service needs to run.",
};

export type Requirement = keyof typeof REMEDIES;

/**
 * Skips the test, or from a `before` hook the suite, and prints what to install.
 * In CI it fails instead, unless the requirement is among the words of TEST_MAY_LACK.
 */
export function skipWithout(context: Mocha.Context, requirement: Requirement, detail?: string): never {
  const message = `needs ${requirement}${detail ? ` (${detail})` : ''}. ${REMEDIES[requirement]}`;
  const { CI, TEST_MAY_LACK = '' } = process.env;
  if (CI && !TEST_MAY_LACK.split(' ').includes(requirement)) throw new Error(`This test ${message}`);
  const skipped = context.test.type === 'hook' ? context.test.parent : context.test;
  console.error(`Skipped "${skipped.fullTitle()}": it ${message}`);
  return context.skip();
}

/** For a test that needs a Postgres server. PGlite has one database, and runs one transaction at a time. */
export async function skipOnPglite(context: Mocha.Context) {
  const [{ version }] = await (await sharedServers()).db`select version()`;
  if (/emscripten|wasm/i.test(version)) skipWithout(context, 'postgres');
}

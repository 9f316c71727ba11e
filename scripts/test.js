// `npm test` and `npm run test:slow`: chooses the test files, and runs Mocha on them.
// Arguments are folders or files, such as `passes` or `test/passes/cron.test.ts`, and Mocha's own flags.
import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve, sep } from 'node:path';
import { loadOptions } from 'mocha/lib/cli/options.cjs';

const SLOW = join('test', 'slow');
const isInside = (path, file) => (resolve(file) + sep).startsWith(resolve(path) + sep);

const allFiles = readdirSync('test', { recursive: true })
  .filter((file) => file.endsWith('.test.ts'))
  .map((file) => join('test', file));

const isSlow = process.argv[2] === '--slow-tests';
const flags = process.argv.slice(isSlow ? 3 : 2);
const suite = allFiles.filter((file) => isInside(SLOW, file) === isSlow);

function filesNamedBy(name) {
  const isNamed = (file) => ['.', 'test', SLOW].some((folder) => isInside(resolve(folder, name), file));
  const files = suite.filter(isNamed);
  if (files.length > 0) return files;
  console.error(
    allFiles.some(isNamed)
      ? `The tests in "${name}" belong to the other command. Run \`npm ${isSlow ? 'test' : 'run test:slow'} -- ${name}\`.`
      : `"${name}" matches no test. Name a folder under test/, such as "passes", or a file that ends in .test.ts.`,
  );
  process.exit(1);
}

// Only Mocha knows which of its flags take a value.
const options = loadOptions(flags);
const names = options._.map(String);
for (const name of names) flags.splice(flags.lastIndexOf(name), 1);
const files = names.length > 0 ? [...new Set(names.flatMap(filesNamedBy))] : suite;
// The largest files go first, so that the run does not end with one long file and idle cores.
files.sort((a, b) => statSync(b).size - statSync(a).size);

const jobs = Math.min(files.length, options.jobs ?? (isSlow ? 2 : 3));
const defaults = jobs > 1 ? ['--parallel', `--jobs=${jobs}`] : ['--fail-zero'];
// This catches an `it.skip`. See test/support/skip.ts for tests that need something of the machine.
if (process.env.CI && !process.env.TEST_MAY_LACK) defaults.push('--forbid-pending');
const mocha = createRequire(import.meta.url).resolve('mocha/bin/mocha.js');
const { status } = spawnSync(process.execPath, [mocha, ...defaults, ...flags, ...files], { stdio: 'inherit' });
process.exit(status ?? 1);

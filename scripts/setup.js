// Installs and builds whatever is missing or out of date, so that `npm start` and `npm test` work in a fresh clone.
// It runs before any dependency is there, and may import nothing but Node's own modules.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

// The same versions as `engines` in package.json.
const [major, minor] = process.versions.node.split('.').map(Number);
const oldestMinor = { 20: 19, 22: 13, 23: 5 };
if (!(major >= 24 || minor >= oldestMinor[major])) {
  console.error(
    `Longwatch needs Node 20 from 20.19, Node 22 from 22.13, or 23.5 and later, and this is Node ${process.versions.node}. Install the current LTS release.`,
  );
  process.exit(1);
}

function changedAt(path) {
  if (!existsSync(path)) return 0;
  const stats = statSync(path);
  return Math.max(
    stats.mtimeMs,
    ...(stats.isDirectory() ? readdirSync(path).map((name) => changedAt(join(path, name))) : []),
  );
}

function run(what, command, ...args) {
  console.error(what);
  const { status } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

// In a clone, every `npx longwatch` runs this as `prepare`. It must not rebuild under a running `npm start`.
const isNpx = process.env.npm_command === 'exec' && process.env.npm_lifecycle_event === 'prepare';
if (isNpx && existsSync('dist/workflow-bundle.js')) process.exit(0);

function isInstalled(folder, somePackage) {
  const modules = join(folder, 'node_modules');
  const isCurrent = changedAt(join(modules, '.package-lock.json')) >= changedAt(join(folder, 'package-lock.json'));
  return isCurrent && existsSync(join(modules, somePackage));
}

function install(what, folder) {
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  run(`Installing ${what}…`, 'npm', 'ci', `--prefix=${folder}`, ...flags);
}

// Any other `prepare` runs inside an install.
if (!isInstalled('.', 'typescript') && (isNpx || !process.argv.includes('--build-only'))) install('dependencies', '.');
if (process.argv.includes('--peers') && !isInstalled('bench', 'ai')) install("the benchmark's peers", 'bench');

const sources = [
  'node_modules/.package-lock.json',
  'tsconfig.json',
  'console',
  ...JSON.parse(readFileSync('tsconfig.json', 'utf8')).include,
];
if (changedAt('dist/workflow-bundle.js') < Math.max(...sources.map(changedAt))) {
  run('Building…', process.execPath, 'scripts/build.js');
}

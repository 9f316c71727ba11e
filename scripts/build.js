// Compiles the source into dist/ and bundles the workflows, so that a worker starts without a bundler.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

const typescript = dirname(createRequire(import.meta.url).resolve('typescript/package.json'));

if (process.argv.includes('--clean')) rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [join(typescript, 'bin', 'tsc')], { stdio: ['ignore', 2, 2] });
// A migration that was renamed must not stay behind under its old name.
rmSync('dist/store/migrations', { recursive: true, force: true });
cpSync('store/migrations', 'dist/store/migrations', { recursive: true });
cpSync('activities/workspace/ssh/supervisor.py', 'dist/activities/workspace/ssh/supervisor.py');
chmodSync('dist/cli/main.js', 0o755);
await import('./build-console.js');

const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('dist/workflows/index.js'),
  payloadConverterPath: resolve('dist/workflows/payload-converter.js'),
  logger: new DefaultLogger('WARN'),
});
writeFileSync('dist/workflow-bundle.js', code);

import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import type * as Sdk from '@temporalio/worker';
import { counted } from './contender.js';
import { competeOnTemporal } from './temporal.js';

// The floor runs on Longwatch's release of the SDK, not on the older one that `@temporalio/ai-sdk` needs.
const ours = createRequire(new URL('../../', import.meta.url));
const alias = { '@temporalio/workflow$': ours.resolve('@temporalio/workflow') };

await competeOnTemporal(ours('@temporalio/worker') as typeof Sdk, {
  taskQueue: 'floor',
  workflowsPath: fileURLToPath(new URL('floor-workflow.ts', import.meta.url)),
  bundlerOptions: {
    webpackConfigHook: (config) => ({
      ...config,
      resolve: { ...config.resolve, alias: Object.assign(alias, config.resolve?.alias) },
    }),
  },
  activities: { model: async () => {}, tool: counted(async () => {}) },
});

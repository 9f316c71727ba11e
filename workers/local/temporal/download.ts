// A program that uses the Temporal SDK to download the Temporal CLI into the folder given as its argument.
// The SDK downloads only as part of starting a server, and doing so creates its process-wide runtime,
// which workers still need to configure later. So the download runs in a separate process.
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { messageOf } from '../../../core/kernel/base/errors.js';

try {
  const environment = await TestWorkflowEnvironment.createLocal({
    server: { executable: { type: 'cached-download', downloadDir: process.argv[2] }, startupTimeout: '2 minutes' },
  });
  await environment.teardown();
  process.exit(0);
} catch (error) {
  console.error(`Error: ${messageOf(error).replace(/\s+/g, ' ')}`);
  process.exit(1);
}

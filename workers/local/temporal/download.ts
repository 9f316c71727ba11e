// A program that has the SDK download the Temporal CLI into the folder given as its argument.
// The SDK downloads only as part of starting a server, and doing so creates its process-wide runtime,
// which the workers must be free to configure later. Hence a process of its own.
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

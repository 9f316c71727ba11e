import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { fullDisk } from '../../investigations/disk.js';
import { installation } from '../../support/longwatch.js';

describe("the example of an agent in a user's own workflow", function () {
  this.timeout(180_000);

  it("runs on a worker of its own, and decides from the job's output", async () => {
    const lw = await installation();
    // A small playbook stands in for the doctor, so that the finding is always the same.
    await lw.work({ agents: { doctor: fullDisk({ suppress: ['rotate'] }).playbook } });

    const args = ['--import', 'tsx', 'examples/own-workflow/main.ts', lw.name];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: PACKAGE_ROOT, env: lw.env });

    assert.equal(stdout, 'Hold the release: logs.\n');
  });
});

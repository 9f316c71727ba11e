import assert from 'node:assert/strict';
import { scriptedModel } from '../../testing/index.js';
import { installation } from '../support/longwatch.js';

/** Before Node 24, each AsyncLocalStorage that is in use adds a symbol to every new promise. */
const storagesInUse = () => Object.getOwnPropertySymbols(Promise.resolve()).length;

describe("a worker in its owner's process (scripted model)", () => {
  it("does not slow the process's promises once it has stopped", async () => {
    const lw = await installation();
    async function runOneJob() {
      const worker = await lw.work({ agents: { desk: { model: scriptedModel(['Hi.']), instructions: 'Help.' } } });
      await lw.ended(await lw.start());
      await worker.stop();
    }
    await runOneJob();
    const before = storagesInUse();

    await runOneJob();

    assert.equal(storagesInUse(), before);
  });
});

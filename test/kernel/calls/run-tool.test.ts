import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { z } from 'zod';
import { runTool } from '../../../activities/kernel/calls/run-tool.js';
import { runLimited } from '../../../core/kernel/base/timeouts.js';
import { prepareTool } from '../../../core/kernel/agents/config-tools.js';

describe('running a tool', () => {
  it("lets go of the tool's signal when it returns, so that a long-lived worker keeps nothing of it", async () => {
    const shutdown = new AbortController();
    let seen;
    const tool = prepareTool(
      't',
      { description: '', input: z.object({}), run: (_, { signal }) => void (seen = signal) },
      't',
    );

    await runLimited((signal) => runTool({ tool, args: {}, context: {} }, signal), tool.timeoutMs, shutdown.signal);

    assert.deepEqual(getEventListeners(shutdown.signal, 'abort'), []);
    shutdown.abort();
    assert.equal(seen.aborted, false);
  });
});

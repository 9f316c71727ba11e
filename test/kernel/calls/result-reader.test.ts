import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { readResultTool } from '../../../core/kernel/calls/calls.js';

it('loads one stored result at a time, however many parts are read at once', async () => {
  const steps = [];
  const { definition } = readResultTool(async (callId) => {
    steps.push(`load ${callId}`);
    await setImmediate();
    steps.push(`loaded ${callId}`);
    return `text of ${callId}`;
  });
  const read = (callId) => definition.run({ callId, offset: 8 }, { signal: new AbortController().signal });

  const parts = await Promise.all([read('a'), read('b')]);
  assert.deepEqual(steps, ['load a', 'loaded a', 'load b', 'loaded b']);
  assert.deepEqual(
    parts.map((part) => part.split('\n')[0]),
    ['a', 'b'],
  );
});

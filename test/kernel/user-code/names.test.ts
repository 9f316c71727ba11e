import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { asyncLocalStorage, Context } from '@temporalio/activity';
import { currentUserCode, runAs } from '../../../activities/kernel/user-code/names.js';

describe('tracing a callback to a function', () => {
  it('names the function that made it, and not one that the same activity started later', async () => {
    const info = { activityId: '1' };
    const traceLater = () => sleep(1).then(() => [currentUserCode()?.name, Context.current().info]);
    const traced = asyncLocalStorage.run({ info }, () => [
      ...runAs({ name: 'model' }, () => [traceLater(), runAs({ name: 'input' }, traceLater)]),
      runAs({ name: 'output' }, traceLater),
      traceLater(),
    ]);

    assert.deepEqual(
      await Promise.all(traced),
      ['model', 'input', 'output', undefined].map((name) => [name, info]),
    );
  });
});

import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ScheduleClient } from '@temporalio/client';
import { afterTest } from '../support/cleanup.js';
import { passing } from './helpers.js';

describe('a Temporal that is slow to answer about Schedules, as after its restart (scripted model)', () => {
  it('does not keep a worker from starting', async () => {
    const create = mock.method(ScheduleClient.prototype, 'create');
    afterTest(() => create.mock.restore());
    create.mock.mockImplementationOnce(async function (options) {
      // The call's deadline passes meanwhile.
      await sleep(5100);
      return this.create(options);
    });

    const lw = await passing([], { schedule: { every: '365d' }, hasWork: () => false });

    assert.equal((await lw.schedule.describe()).state.paused, false);
  });
});

import assert from 'node:assert/strict';
import { callTemporal } from '../../client/kernel/base/backend.js';
import { triggerAgent } from '../../client/passes/triggers.js';
import { afterTest } from '../support/cleanup.js';
import { installation } from '../support/longwatch.js';
import { connectTo } from '../support/servers.js';
import { passing } from './helpers.js';

describe('a Temporal that turns queries away (scripted model)', () => {
  it('is asked about a Schedule once at a time, however many say "run now"', async () => {
    const lw = await passing(['Done.'], { schedule: { every: '1w' }, hasWork: () => false });
    await lw.swept();
    const { backend, disconnect } = await connectTo(lw.env);
    afterTest(disconnect);
    const service = backend.temporal.workflowService;
    const describeSchedule = service.describeSchedule.bind(service);
    let [underWay, most] = [0, 0];
    service.describeSchedule = (request) => {
      most = Math.max(most, ++underWay);
      return describeSchedule(request).finally(() => underWay--);
    };
    const caller = { backend, user: await lw.client.getUser('admin'), via: 'client' };

    await lw.schedule.trigger();
    const answers = await Promise.all(Array.from({ length: 30 }, () => triggerAgent(caller, 'desk')));

    assert.deepEqual([new Set(answers.map(({ outcome }) => outcome)), most], [new Set(['nothing_to_do']), 1]);
  });

  it('is asked again, and then reported as busy, not as stopped', async () => {
    const { backend, name } = await installation();
    // With no worker, the first query goes unanswered, and leaves no room for another.
    const handle = await backend.temporal.workflow.start('job', { workflowId: name, taskQueue: name });
    afterTest(() => handle.terminate());
    const done = new AbortController();
    afterTest(() => done.abort());
    const query = () => backend.temporal.withAbortSignal(done.signal, () => handle.query('anything'));
    await assert.rejects(Promise.race([query(), query()]));
    let tries = 0;

    const asked = callTemporal(backend, () => (tries++, handle.query('anything')));

    await assert.rejects(asked, { code: 'temporal_unreachable', message: /RESOURCE_EXHAUSTED.*Try again shortly/ });
    assert.equal(tries, 11);
  });
});

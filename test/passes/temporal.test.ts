import assert from 'node:assert/strict';
import { currentDetailsOf } from '../support/temporal-ui.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/longwatch.js';
import { passing } from './helpers.js';

const HOUR = 3_600_000;

describe('what Temporal UI shows of a sweep (scripted model)', () => {
  it('links to the passes that it started', async () => {
    const config = { notifications: { publicUrl: 'https://agents.example.com' } };
    const lw = await passing(['Done.'], { schedule: { every: '1h' } }, { config });
    await lw.endedPasses(1);
    const workflowId = uniqueName();

    await lw.temporal.workflow.execute('sweep', { workflowId, taskQueue: lw.name, args: [{ agent: 'desk' }] });

    const [, { id }] = await lw.passes();
    assert.equal(
      await currentDetailsOf(lw, workflowId),
      'Users: 1 `started`.\n\nPasses that it started:\n\n' +
        `- [\`${id}\`](namespaces/default/workflows/${id}) ([in the console](<https://agents.example.com/jobs/${id}>))`,
    );
  });

  it('says why a backfill starts no pass', async () => {
    const lw = await passing(['Done.'], { schedule: { every: '1h' } });
    await lw.endedPasses(1);

    const end = new Date(Date.now() - HOUR / 2);
    await lw.schedule.backfill({ start: new Date(end.getTime() - 2 * HOUR), end, overlap: 'ALLOW_ALL' });

    const actions = await until(async () => {
      const past = (await lw.schedule.describe()).info.recentActions.filter(({ scheduledAt }) => scheduledAt < end);
      return past.length === 2 && past;
    });
    for (const { action } of actions) {
      const { workflowId } = action.workflow;
      const { started, note } = await lw.temporal.workflow.getHandle(workflowId).result();
      assert.equal(started, 0);
      assert.match(note, /as in a backfill\. It started no pass, because no user is due .* trigger the Schedule\.$/);
      assert.equal(await currentDetailsOf(lw, workflowId), note);
    }
    assert.equal((await lw.passes()).length, 1);
  });
});

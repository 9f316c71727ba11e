import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { Worker } from '@temporalio/worker';
import { WORKFLOW_BUNDLE } from '../../workers/worker.js';
import '../support/servers.js';

const FOLDER = new URL('histories/', import.meta.url);
const read = (file) => JSON.parse(readFileSync(new URL(file, FOLDER), 'utf8'));

async function replay(histories) {
  const errors = {};
  for await (const { workflowId, error } of Worker.runReplayHistories(
    { workflowBundle: { codePath: WORKFLOW_BUNDLE } },
    histories,
  )) {
    errors[workflowId] = error?.message;
  }
  return errors;
}

describe('committed histories', () => {
  const histories = readdirSync(FOLDER).map((file) => ({ workflowId: file, history: read(file) }));

  it("replay on today's workflows, so that a deploy strands no job", async () => {
    assert.deepEqual(
      await replay(histories),
      Object.fromEntries(histories.map(({ workflowId }) => [workflowId, undefined])),
    );
  });

  it('cover every workflow', async () => {
    const types = histories.map(
      ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
    );

    assert.deepEqual(new Set(types), new Set(Object.keys(await import('../../workflows/index.js'))));
  });

  it('would notice a workflow that issues other commands', async () => {
    const history = read('001-approvals.json');
    history.events.find(
      (event) => event.activityTaskScheduledEventAttributes,
    ).activityTaskScheduledEventAttributes.activityType.name = 'other';

    assert.match((await replay([{ workflowId: 'changed', history }])).changed, /nondetermin/i);
  });
});

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { countActions } from '../../bench/actions/count.js';

const history = (name) =>
  JSON.parse(readFileSync(new URL(`../replay/histories/${name}.json`, import.meta.url), 'utf8'));

describe("counting Temporal Cloud's actions in a history", () => {
  it('counts the local activities of one workflow task once', () => {
    // Two of its nine local activities share a task.
    assert.deepEqual(countActions(history('001-approvals')), {
      starts: 1,
      activities: 7,
      localActivities: 8,
      timers: 3,
      signals: 3,
      upserts: 4,
    });
  });

  it('counts each attempt of an activity', () => {
    assert.equal(countActions(history('005-handed-over')).activities, 8 + 2 + 2 + 2 + 2 + 7 + 2);
  });

  it("counts a child's start twice, in its parent", () => {
    assert.equal(countActions(history('001-paused-parent')).starts, 1 + 2);
    assert.equal(countActions(history('001-paused-child')).starts, 0);
  });

  it('counts a start by a Schedule three times, and a patch not at all', () => {
    const sweep = history('001-sweep');
    const having = (name) => ({ searchAttributes: { indexedFields: { [name]: {} } } });
    Object.assign(sweep.events[0].workflowExecutionStartedEventAttributes, having('TemporalScheduledById'));
    sweep.events.push({ upsertWorkflowSearchAttributesEventAttributes: having('TemporalChangeVersion') });

    const { starts, upserts } = countActions(sweep);
    assert.deepEqual({ starts, upserts }, { starts: 3, upserts: 0 });
  });
});

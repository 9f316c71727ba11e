import assert from 'node:assert/strict';
import { WithStartWorkflowOperation } from '@temporalio/client';
import { call, desk, spyTool, uniqueName } from '../../support/longwatch.js';
import { historyTextOf } from '../../support/temporal-ui.js';

async function parkedJob(agent = {}) {
  const pay = spyTool();
  const lw = await desk([call('pay', { to: 'SECRET', SECRET: 1 }), 'Done.'], { tools: { pay: pay.tool }, ...agent });
  const id = await lw.start();
  const [approval] = await lw.parked(id);
  const update = (payload) => lw.temporal.workflow.getHandle(id).executeUpdate('intervene', { args: [payload] });
  const approve = { ...approval.target, kind: 'respond_to_approval', approvalId: approval.id, decision: 'approve' };
  return { ...lw, id, pay, update, approve, target: approval.target };
}

describe('the Update `intervene` (scripted model)', () => {
  it('applies a command once, returns its outcome, and leaves an audit record', async () => {
    const { id, pay, update, approve, target, ...lw } = await parkedJob();
    await update({ ...target, kind: 'pause_resume', paused: true, id: 'pause' });

    const sent = { ...approve, id: 'yes', issuedBy: 'ann' };
    const applied = { id: 'yes', outcome: 'applied' };
    assert.deepEqual(await Promise.all([update(sent), update(sent)]), [applied, applied]);
    await lw.client.intervene(id, { kind: 'pause_resume', paused: false, id: 'resume' });

    assert.equal((await lw.ended(id)).status, 'completed');
    assert.equal(pay.runs.length, 1);
    const records = (await lw.log(id, 'intervention')).filter((record) => record.id === 'yes');
    assert.deepEqual(
      records.map(({ via, issuedBy }) => [via, issuedBy]),
      [['temporal', 'ann']],
    );
  });

  it('says why it refuses one, and puts nothing of the job into history', async () => {
    const { id, pay, update, approve, target, ...lw } = await parkedJob({ capabilities: ['respond_to_approval'] });
    const refusals = [
      ['yes', 'rejected', /must be an object/],
      [undefined, 'rejected', /must be an object/],
      [{ kind: 'cancel' }, 'rejected', /needs runId and attempt/],
      [{ ...approve, note: 'x'.repeat(70_000) }, 'rejected', /over 64 KiB/],
      [{ ...approve, attempt: 2 }, 'stale_target', /attempt 2 is superseded/],
      [{ ...target, kind: 'cancel' }, 'capability_not_supported', /does not take cancel/],
      [{ ...approve, always: { vary: ['typo'] } }, 'rejected', /^$/],
      [{ ...approve, args: { to: 'bob' } }, 'rejected', /^$/],
    ];

    const outcomes = await Promise.all(refusals.map(([payload]) => update(payload)));

    for (const [at, [, outcome, detail]] of refusals.entries()) {
      assert.equal(outcomes[at].outcome, outcome);
      assert.match(outcomes[at].detail ?? '', detail as RegExp);
    }
    assert.equal((await lw.log(id, 'intervention')).length, refusals.length);
    assert.equal(pay.runs.length, 0);
    assert.doesNotMatch(await historyTextOf(lw, id), /SECRET/);
  });

  it('answers a cancel, although that ends the workflow', async () => {
    const { id, update, target, ...lw } = await parkedJob();

    assert.equal((await update({ ...target, kind: 'cancel' })).outcome, 'applied');
    assert.equal((await lw.ended(id)).status, 'cancelled');
  });

  it('is in history before the command is applied, so that a crash cannot hide it from the workflow', async () => {
    const { id, update, approve, ...lw } = await parkedJob();
    await update(approve);

    const { events } = await lw.history(id);
    const accepted = events.find((event) => event.workflowExecutionUpdateAcceptedEventAttributes);
    const applied = events.find((event) =>
      String(event.markerRecordedEventAttributes?.details.data?.payloads[0].data).includes('applyUpdate'),
    );
    const between = events.slice(events.indexOf(accepted), events.indexOf(applied));
    assert.ok(between.some((event) => event.workflowTaskStartedEventAttributes));
  });

  it('is taken even if it arrives before the job has loaded', async () => {
    const lw = await desk([call('pay')], { tools: { pay: spyTool().tool } });
    const start = { workflowId: uniqueName(), taskQueue: lw.name, args: [{ agent: 'desk' }] };

    const { code } = await lw.temporal.workflow.executeUpdateWithStart<never, { code: string }, [unknown]>(
      'intervene',
      {
        args: [{ kind: 'cancel', runId: 'another', attempt: 1 }],
        startWorkflowOperation: new WithStartWorkflowOperation('job', { ...start, workflowIdConflictPolicy: 'FAIL' }),
      },
    );

    assert.equal(code, 'run_superseded');
  });
});

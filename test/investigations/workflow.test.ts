import assert from 'node:assert/strict';
import { currentDetailsOf, historyTextOf, summariesOf } from '../support/temporal-ui.js';
import { gate, until } from '../support/until.js';
import { investigator, receiptsOf, UNGATED } from './helpers.js';

describe('the decision loop in Temporal', () => {
  it('shows each phase, what it waits for and why it stopped, and no evidence', async () => {
    const lw = await investigator({ actions: { checkLogs: { tool: { run: () => ({ logGb: 987.654321 }) } } } });
    const id = await lw.investigate('SECRET');
    const handle = lw.temporal.workflow.getHandle(id);
    await until(async () => (await handle.query('status').catch(() => ({}))).status === 'waiting');

    assert.equal((await handle.query('status')).phase, 'execute');
    assert.match(
      await currentDetailsOf(lw, id),
      /Phase: `execute`, at `rotate`, which the planner chose\.\n\nConfirmed: `logs`/,
    );
    assert.deepEqual(
      (await summariesOf(lw, id)).filter((summary) => summary.startsWith('Run ')),
      ['Run usage', 'Run checkLogs'],
    );
    await lw.approve(id);

    assert.deepEqual(await handle.result(), {
      status: 'completed',
      stoppedBy: 'objective_complete',
      confirmed: ['logs'],
    });
    assert.equal((await handle.query('status')).phase, 'done');
    const summaries = await summariesOf(lw, id);
    assert.deepEqual(summaries.slice(summaries.indexOf('Run rotate, as approved')), [
      'Run rotate, as approved',
      'Verify: check what came of rotate',
      'Adapt: the outcome of rotate is unknown, so check the result with a probe',
      'Execute: prepare the call to usage',
      'Run usage',
      'Verify: check what came of usage',
      'Adapt: the outcome of rotate is success, so plan again',
      'Reason: weigh the evidence',
      'Plan: rank the actions',
      'Plan: stop (all settled)',
      'Write the report',
      'Close the job',
    ]);
    assert.doesNotMatch(await historyTextOf(lw, id), /SECRET|987\.654321|fill the disk/);
    assert.deepEqual(
      (await receiptsOf(lw, id)).flatMap(({ origin }) => origin ?? []),
      ['planner', 'planner', 'planner', 'probe'],
    );
  });

  it('gives the limit that stopped it, or the cancel, as its result', async () => {
    const resultOf = async (lw, id) => lw.temporal.workflow.getHandle(id).result();
    const limited = await investigator({ limits: { maxCycles: 1 } });
    const stopped = await resultOf(limited, await limited.investigate());
    assert.deepEqual(stopped, { status: 'completed', stoppedBy: 'cycle_limit', confirmed: [] });

    const lw = await investigator();
    const id = await lw.investigate();
    await lw.parked(id);
    await lw.client.intervene(id, { kind: 'cancel' });
    const { status, stoppedBy, confirmed } = await resultOf(lw, id);
    assert.deepEqual([status, stoppedBy, confirmed], ['cancelled', 'cancelled', ['logs']]);
  });

  it('says until when it waits for a retry, and counts no review as a call', async () => {
    const adapt = [
      { on: 'success', of: 'usage', do: 'ask_person' },
      { on: 'blocked', do: 'retry', wait: '1h' },
    ];
    const lw = await investigator({ adapt });
    lw.failOnce('checkLogs');
    const id = await lw.investigate();
    await lw.approve(id);

    await until(async () =>
      (await currentDetailsOf(lw, id)).startsWith('**Waiting for the time to retry an action**, at 2'),
    );
    await lw.client.intervene(id, { kind: 'cancel' });
    await lw.temporal.workflow.getHandle(id).result();
    const details = await currentDetailsOf(lw, id);
    assert.match(details, /Calls that started: `checkLogs` × 1, `usage` × 1\./);
    assert.doesNotMatch(details, /did not run/);
  });

  it('verifies nothing while it is paused, and goes on from there', async () => {
    const [began, mayEnd] = [gate(), gate()];
    const run = async () => (began.open(), await mayEnd.opened, { logGb: 80 });
    const lw = await investigator({ actions: { ...UNGATED, checkLogs: { tool: { run } } } });
    const id = await lw.investigate();
    await began.opened;
    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
    mayEnd.open();
    await until(async () => (await lw.log(id, 'tool_result')).length === 2);

    await lw.client.intervene(id, { kind: 'pause_resume', paused: false });

    assert.equal((await lw.ended(id)).output.summary, 'Mended: Logs fill the disk');
    const log = await lw.log(id);
    const verified = log.findIndex(({ verification }) => verification?.action === 'checkLogs');
    assert.ok(verified > log.findLastIndex(({ type }) => type === 'intervention'));
  });
});

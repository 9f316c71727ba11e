import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../../support/cleanup.js';
import { installation, uniqueName } from '../../support/longwatch.js';
import { spawnCli } from '../../support/processes.js';
import { tcpProxy } from '../../support/proxy.js';
import { until } from '../../support/until.js';

async function crashable() {
  const lw = await installation();
  const ledger = join(tempFolder(), 'ledger.jsonl');
  writeFileSync(ledger, '');
  const env = { ...lw.env, INSTALLATION: lw.name, LEDGER: ledger };
  return {
    ...lw,
    async spawnWorker(more = {}) {
      const worker = spawnCli(['worker', '--json', '--config', 'test/fixtures/crash.config.ts'], {
        env: { ...env, ...more },
      });
      await worker.ready();
      return worker;
    },
    /** The job's approval, once its timer is set. A kill before that costs the test a workflow task's timeout. */
    async atRest(id) {
      const [approval] = await lw.parked(id);
      await until(async () =>
        (await lw.history(approval.jobId)).events.some((event) => event.timerStartedEventAttributes),
      );
      return approval;
    },
    startCall: (tool, args = {}) => lw.start(JSON.stringify([{ tool, args }])),
    effects: (jobId) =>
      readFileSync(ledger, 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line))
        .filter((entry) => entry.jobId === jobId),
  };
}

describe('crashes (real processes and SIGKILL, scripted model)', () => {
  it('repeats no write when the worker is killed between an effect and its result', async () => {
    const lw = await crashable();
    const worker = await lw.spawnWorker();
    const [denied, approved, reconciled, idempotent] = await Promise.all(
      ['write', 'write', 'reconciled', 'idempotent'].map((tool) => lw.startCall(tool, { hang: true })),
    );
    const consulting = await lw.startCall('gated', { hang: true });
    const thinking = await lw.start('hang in the model');
    await until(() =>
      [denied, approved, reconciled, idempotent, 'model', `approver of ${consulting}`].every(
        (id) => lw.effects(id).length === 1,
      ),
    );

    await worker.kill('SIGKILL');
    await lw.spawnWorker();

    // With nothing to ask, a person is asked. Denying runs nothing, and the model hears the note.
    const [[toDeny], [toApprove]] = [await lw.parked(denied), await lw.parked(approved)];
    assert.deepEqual([toDeny.kind, toApprove.kind], ['unknown_outcome', 'unknown_outcome']);
    assert.deepEqual([lw.effects(denied).length, lw.effects(approved).length], [1, 1]);
    await lw.answer(toDeny, 'deny', { note: 'It did go through.' });
    assert.match((await lw.ended(denied)).output, /may have run[^]*It did go through\./);
    assert.equal(lw.effects(denied).length, 1);

    // Approving runs it once more, with the same key.
    await lw.answer(toApprove, 'approve');
    assert.equal((await lw.ended(approved)).output, 'paid');
    assert.deepEqual(lw.effects(approved), Array(2).fill(lw.effects(approved)[0]));

    // `reconcile` finds the result, so nobody is asked.
    assert.equal((await lw.ended(reconciled)).output, 'found it');
    assert.equal(lw.effects(reconciled).length, 1);

    // An idempotent call just runs again, with the same key.
    assert.equal((await lw.ended(idempotent)).output, 'paid');
    assert.deepEqual(lw.effects(idempotent), Array(2).fill(lw.effects(idempotent)[0]));

    // A lost approver is asked again. The call that it approves hangs, as the others did.
    await until(() => lw.effects(consulting).length === 1);
    assert.equal(lw.effects(`approver of ${consulting}`).length, 2);

    // A lost model call is a new attempt.
    const answered = await lw.ended(thinking);
    assert.deepEqual([answered.output, answered.target.attempt], ['Answered.', 2]);
  });

  it('keeps a pending approval, with its id and deadline, through a killed worker, and runs it once', async () => {
    const lw = await crashable();
    const worker = await lw.spawnWorker();
    const id = await lw.startCall('gated');
    const before = await lw.atRest(id);

    await worker.kill('SIGKILL');
    await lw.spawnWorker();

    assert.deepEqual(await lw.parked(id), [before]);
    assert.equal(Math.round((Date.parse(before.expiresAt) - Date.parse(before.createdAt)) / 60_000), 24 * 60);
    await lw.signal(id, { ...before.target, kind: 'respond_to_approval', approvalId: before.id, decision: 'approve' });
    assert.equal((await lw.ended(id)).output, 'paid');
    assert.equal(lw.effects(id).length, 1);
  });

  it("runs each of a sub-agent's tools once when the worker is killed while it is parked", async () => {
    const lw = await crashable();
    const worker = await lw.spawnWorker();
    const id = await lw.startCall('delegate', { prompt: 'write, then ask' });
    const approval = await lw.atRest(id);
    assert.equal(lw.effects(approval.jobId).length, 1);

    await worker.kill('SIGKILL');
    await lw.spawnWorker();
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(id)).output, 'Both done.');
    assert.equal(new Set(lw.effects(approval.jobId).map(({ key }) => key)).size, 2);
    assert.equal(lw.effects(approval.jobId).length, 2);
  });

  it('loses and repeats nothing when a store step has committed and its workflow task is lost', async () => {
    const lw = await crashable();
    const worker = await lw.spawnWorker({ NODE_OPTIONS: '--import=./test/fixtures/hang-after-commit.js' });
    const interrupt = { kind: 'inject_message', text: 'Read me.', priority: 'interrupt' };
    const start = async (step, tool) => {
      const input = { agent: 'desk', prompt: JSON.stringify([{ tool }]) };
      const { workflowId } = await lw.temporal.workflow.start('job', {
        workflowId: uniqueName(`${step}-`),
        taskQueue: lw.name,
        args: [input],
      });
      return workflowId;
    };
    const approveByHand = async (id) => {
      const [{ target, id: approvalId }] = await lw.parked(id);
      await lw.signal(id, { ...target, kind: 'respond_to_approval', approvalId, decision: 'approve' });
    };
    const [claiming, finishing] = [await start('claimJob', 'write'), await start('finishJob', 'write')];
    const [opening, judging, delivering] = await Promise.all(
      ['openApproval', 'judgeSignal', 'deliverMessages'].map((step) => start(step, 'gated')),
    );
    const all = [claiming, finishing, opening, judging, delivering];
    await approveByHand(judging);
    await lw.parked(delivering);
    await lw.client.intervene(delivering, interrupt);
    await approveByHand(delivering);
    await until(() => all.every((id) => worker.output.stderr.includes(id)));

    await worker.kill('SIGKILL');
    // The task that is done again now has a signal in view that the first did not.
    for (const id of all) await lw.signal(id, { ...(await lw.client.getJob(id)).target, ...interrupt, id: 'late' });
    await lw.spawnWorker();
    await approveByHand(opening);

    for (const id of all) {
      await lw.temporal.workflow.getHandle(id).result();
      const [{ status }, { outcome }] = [await lw.client.getJob(id), await lw.client.getIntervention(id, 'late')];
      const results = await lw.log(id, 'tool_result');
      const messages = await lw.log(id, 'message');
      const read = messages.filter(({ role, text }) => role === 'user' && text === 'Read me.').length;
      const expected = { [finishing]: ['stale_target', 0], [delivering]: ['applied', 2] }[id] ?? ['applied', 1];
      assert.deepEqual([id, status, messages.at(-1).role, outcome, read], [id, 'completed', 'assistant', ...expected]);
      assert.deepEqual([id, lw.effects(id).length, results.length], [id, 1, 1]);
    }
  });

  it('starts a job, and delivers an answer, that the API stored just before it was killed', async () => {
    const lw = await crashable();
    const worker = await lw.spawnWorker();
    const waiting = await lw.startCall('gated');
    const approval = await lw.atRest(waiting);
    await worker.kill('SIGKILL');

    const temporal = await tcpProxy(lw.env.TEMPORAL_ADDRESS);
    const api = spawnCli(['serve', '--json', '--port', '0'], {
      env: { ...lw.env, TEMPORAL_ADDRESS: temporal.address },
    });
    const [{ url }, { token }] = [await api.ready(), await lw.serve()];
    const post = (path, body) =>
      fetch(`${url}/api${path}`, {
        method: 'POST',
        headers: { authorization: `Bearer ${token}` },
        body: JSON.stringify(body),
      }).catch(() => {});
    temporal.stall();
    const commandId = uniqueName();
    void post('/jobs', { agent: 'desk', prompt: '[{"tool":"write"}]' });
    void post(`/jobs/${waiting}/interventions`, {
      id: commandId,
      kind: 'respond_to_approval',
      approvalId: approval.id,
      decision: 'approve',
    });
    const stored = await until(async () =>
      (await lw.client.listJobs({ limit: 1 })).items.find(({ id }) => id !== waiting),
    );
    await until(() => lw.client.getIntervention(waiting, commandId).catch(() => false));
    await api.kill('SIGKILL');

    await assert.rejects(lw.temporal.workflow.getHandle(stored.id).describe(), { name: 'WorkflowNotFoundError' });
    await lw.spawnWorker();

    assert.deepEqual([(await lw.ended(stored.id)).output, (await lw.ended(waiting)).output], ['paid', 'paid']);
    assert.deepEqual([lw.effects(stored.id).length, lw.effects(waiting).length], [1, 1]);
    assert.equal((await lw.client.getIntervention(waiting, commandId)).outcome, 'applied');
  });
});

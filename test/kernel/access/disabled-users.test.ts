import assert from 'node:assert/strict';
import { whileEnabled } from '../../../client/kernel/access/disabling.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import { insertIntervention } from '../../../store/kernel/jobs/interventions.js';
import { lockJob } from '../../../store/kernel/jobs/jobs.js';
import { call, desk, installation, recordingModel, spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
import { caller, collect, idleDesk, refusal, served, session, signIn } from '../http/helpers.js';
import { obedientDesk, pay, payTool } from './helpers.js';

const setDisabled = (lw, id, disabled) => lw.client.updateUser(id, { disabled });
const endedRow = (lw, id) =>
  until(
    async () => (await lw.db`select status, error from longwatch.jobs where id = ${id} and ended_at is not null`)[0],
  );
const endOf = async (lw, id) => endedRow(lw, id).then(({ status, error }) => [status, error?.code]);
const STOPPED = ['failed', 'user_disabled'];

describe('disabled users (scripted model)', () => {
  it('ends their sessions, links and live logs for good, and refuses their tokens until they are enabled', async () => {
    const lw = await idleDesk();
    const { admin, member } = await served(lw);
    const { url, token, id } = member;
    const browser = await session(url, { token });
    const code = new URL((await browser.post('/api/session/links')).body.url).hash.slice(1);
    const job = (await member.post('/api/jobs', { agent: 'desk', prompt: 'Go.' })).body.id;
    const streams = [await member.follow(job), await browser.follow(job)];
    const followed = lw.client.as(id).followLog(job)[Symbol.asyncIterator]();
    await lw.client.as(id).intervene(job, { kind: 'nonsense' });
    await followed.next();
    const checkedAt = Date.now();

    assert.equal((await admin.patch(`/api/users/${id}`, { disabled: true })).body.disabled, true);

    await Promise.all(streams.map(collect));
    await until(() => Date.now() > checkedAt + 1000);
    await assert.rejects(followed.next(), { code: 'user_disabled' });
    await assert.rejects(lw.client.as(id).listJobs(), { code: 'user_disabled' });
    assert.deepEqual(refusal(await member.get('/api/me')), [401, 'user_disabled']);
    assert.deepEqual(refusal(await signIn(url, { token })), [401, 'user_disabled']);
    assert.deepEqual(refusal(await browser.get('/api/me')), [401, 'unauthorized']);

    await admin.patch(`/api/users/${id}`, { disabled: false });
    assert.equal((await member.get('/api/me')).body.disabled, false);
    assert.equal((await browser.get('/api/me')).status, 401);
    assert.equal((await signIn(url, { code })).status, 401);
  });

  it('is looked up at most once a second while a log is followed', async () => {
    const lw = await installation();
    let queries = 0;
    const db = (...query) => (queries++, lw.db(...(query as [TemplateStringsArray])));
    const entries = (async function* () {
      yield* Array.from({ length: 500 }, (_, seq) => ({ seq }));
    })();
    const startedAt = Date.now();
    const passed = await collect(whileEnabled({ backend: { db }, user: { id: 'admin' } } as never, entries as never));
    assert.equal(passed.length, 500);
    assert.ok(queries <= (Date.now() - startedAt) / 1000, `${queries} queries`);
  });

  it('adds an admin who is disabled from the start, whose token does not read the metrics either', async () => {
    const { admin } = await served(await idleDesk());
    const { body } = await admin.post('/api/users', { id: uniqueName('u'), role: 'admin', disabled: true });
    const added = caller({ url: admin.url, token: body.token });

    assert.deepEqual(refusal(await added.get('/api/users')), [401, 'user_disabled']);
    assert.equal((await added.get('/metrics')).status, 401);
  });

  it('fails their parked and paused jobs, leaves those of others, and lets them retry once enabled', async () => {
    const payment = payTool();
    const lw = await obedientDesk({ tools: { pay: payment.tool } });
    const [person, other] = [await lw.person(), await lw.person()];
    const [parked, paused, others] = [
      await person.start(pay(1)),
      await person.start(pay(2)),
      await other.start(pay(3)),
    ];
    const approval = await person.parked(parked);
    await person.parked(paused);
    await person.client.intervene(paused, { kind: 'pause_resume', paused: true });
    const othersApproval = await other.parked(others);

    await setDisabled(lw, person.id, true);

    assert.deepEqual([await endOf(lw, parked), await endOf(lw, paused)], [STOPPED, STOPPED]);
    await other.answer(othersApproval, 'approve');
    await other.ended(others);
    await setDisabled(lw, person.id, false);
    assert.equal((await person.client.getApproval(approval.id)).status, 'cancelled');
    await person.client.retryJob(parked);
    assert.equal((await person.ended(parked)).status, 'completed');
    assert.deepEqual(
      payment.args().map(({ amount }) => amount),
      [3],
    );
  });

  it('lets a write that has started finish, and starts no later call', async () => {
    let finish: (result: string) => void;
    const slow = spyTool({ approval: false, run: () => new Promise((resolve) => (finish = resolve)) });
    const next = spyTool({ effect: 'read' });
    const lw = await obedientDesk({ tools: { slow: slow.tool, next: next.tool } });
    const person = await lw.person();
    const job = await person.start({ tool: 'slow', args: {} }, { tool: 'next', args: {} });
    await until(() => slow.runs.length === 1);

    await setDisabled(lw, person.id, true);
    finish('Paid.');

    assert.deepEqual(await endOf(lw, job), STOPPED);
    await setDisabled(lw, person.id, false);
    const { items } = await person.client.readLog(job);
    assert.deepEqual(
      items.filter(({ type }) => type === 'tool_result').map(({ status }) => status),
      ['ok'],
    );
    assert.equal(next.runs.length, 0);
  });

  it('runs no approved call, and stops a parked job, if a crash left only the user marked', async () => {
    const payment = payTool();
    const lw = await obedientDesk({ tools: { pay: payment.tool } });
    const person = await lw.person();
    const [answered, left] = [await person.start(pay(1)), await person.start(pay(2))];
    const approval = await person.parked(answered);
    await person.parked(left);
    const { target } = await person.client.getJob(answered);

    await lw.db`update longwatch.users set disabled = true where id = ${person.id}`;
    await lw.signal(answered, { ...target, kind: 'respond_to_approval', approvalId: approval.id, decision: 'approve' });

    assert.deepEqual([await endOf(lw, answered), await endOf(lw, left)], [STOPPED, STOPPED]);
    assert.deepEqual(payment.runs, []);
  });

  it('signals a job once, however long its write takes', async () => {
    const held = gate();
    const slow = spyTool({ approval: false, run: () => held.opened.then(() => 'Paid.') });
    const lw = await obedientDesk({ tools: { slow: slow.tool, pay: payTool().tool } });
    const [person, later] = [await lw.person(), await lw.person()];
    const [job, parked] = [await person.start({ tool: 'slow', args: {} }), await later.start(pay(1))];
    await until(() => slow.runs.length === 1);
    await later.parked(parked);
    const signals = async () =>
      (await lw.temporal.workflow.getHandle(job).fetchHistory()).events.filter(
        (event) => event.workflowExecutionSignaledEventAttributes,
      ).length;

    await lw.db`update longwatch.users set disabled = true where id = ${person.id}`;
    await until(signals);
    await lw.db`update longwatch.users set disabled = true where id = ${later.id}`;
    await endedRow(lw, parked);

    assert.equal(await signals(), 1);
    held.open();
    assert.deepEqual(await endOf(lw, job), STOPPED);
  });

  it('stops a sub-agent that waits for approval, with its parent', async () => {
    const helper = {
      instructions: 'Pay.',
      description: 'Pays.',
      model: recordingModel([call('pay')]).model,
      tools: { pay: spyTool().tool },
    };
    const lw = await desk(
      [call('helper', { prompt: 'Go.' })],
      { tools: { helper: { agent: 'helper' } } },
      { agents: { helper } },
    );
    const { id } = await lw.client.createUser({ id: uniqueName('u') });
    const job = await lw.client.as(id).startJob({ agent: 'desk', prompt: 'Go.' });
    const approval = await until(async () => (await lw.client.as(id).listApprovals({ status: 'pending' })).items[0]);

    await setDisabled(lw, id, true);

    assert.deepEqual([await endOf(lw, job.id), await endOf(lw, approval.jobId)], [STOPPED, ['failed', 'parent_ended']]);
  });

  it('cancels a job that is started for them in Temporal, before any model call', async () => {
    const lw = await desk(['Done.']);
    const { id: user } = await lw.client.createUser({ id: uniqueName('u'), disabled: true });
    const workflowId = uniqueName('job');

    await lw.temporal.workflow
      .execute('job', { workflowId, taskQueue: lw.name, args: [{ agent: 'desk', user }] })
      .catch(() => {});

    assert.deepEqual((await endedRow(lw, workflowId)).error, { code: 'cancelled', message: 'Its user is disabled.' });
    assert.deepEqual(lw.requests, []);
  });

  it('takes no answer from a disabled approver, sent earlier or by signal, and says that nobody can answer', async () => {
    const role = uniqueName('r');
    const payment = payTool({ approval: { approvers: [role] } });
    const lw = await obedientDesk({ tools: { pay: payment.tool } });
    const [owner, approver] = [await lw.person(), await lw.person(role)];
    const job = await owner.start(pay(1));
    const { id: approvalId } = await owner.parked(job);
    const { target } = await owner.client.getJob(job);
    const approve = { kind: 'respond_to_approval', approvalId, decision: 'approve' };
    const stored = { ref: 'cmd_stored', id: 'stored', payload: approve, issuedBy: approver.id, via: 'http' } as const;

    await setDisabled(lw, approver.id, true);
    await transact(lw.db, async (sql) => insertIntervention(sql, await lockJob(sql, job), stored));
    assert.equal((await owner.client.getApproval(approvalId)).pendingAnswer, null);
    await lw.signal(job, { ...target, ...approve, id: 'signalled', issuedBy: approver.id });

    for (const id of ['stored', 'signalled']) {
      const { code } = await until(() =>
        owner.client.getIntervention(job, id).then(
          (sent) => sent.outcome !== 'pending' && sent,
          () => false,
        ),
      );
      assert.equal(code, 'not_an_approver');
    }
    await until(async () => (await owner.client.readLog(job)).items.some(({ code }) => code === 'no_approver'));
    assert.deepEqual(payment.runs, []);
  });

  it('lets admins delete themselves, but not disable themselves, or remove the user admin or each other at once', async () => {
    const { client } = await installation();
    const addAdmin = async () => (await client.createUser({ id: uniqueName('u'), role: 'admin' })).id;
    const disable = (by, id) => client.as(by).updateUser(id, { disabled: true });
    const remove = (by, id) => client.as(by).deleteUser(id);
    const second = await addAdmin();
    await assert.rejects(disable(second, second), { code: 'invalid_request', message: /yourself/ });
    for (const act of [disable, remove])
      await assert.rejects(act(second, 'admin'), { code: 'invalid_request', message: /always an admin/ });
    assert.deepEqual(await remove(second, second), { outcome: 'deleted' });
    await assert.rejects(client.getUser(second), { code: 'unknown_user' });

    for (const [first, other] of [
      [disable, disable],
      [disable, remove],
      [remove, remove],
    ]) {
      const [a, b] = [await addAdmin(), await addAdmin()];
      const results = await Promise.allSettled([first(a, b), other(b, a)]);
      assert.deepEqual(results.map(({ status }) => status).toSorted(), ['fulfilled', 'rejected']);
    }
  });
});

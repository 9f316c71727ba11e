import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { pino } from 'pino';
import { readinessCheck } from '../../client/kernel/base/readiness.js';
import { listRuns } from '../../client/kernel/jobs/histories.js';
import { recoverAfterRestore } from '../../client/data/restores.js';
import { prune } from '../../store/data/retention.js';
import { scheduleId } from '../../core/passes/schedules.js';
import { createClient, startWorker } from '../../index.js';
import { openDatabase } from '../../store/kernel/base/database.js';
import { beginRestore, finishRestore } from '../../store/data/restores.js';
import { readTurnStart } from '../../store/kernel/turns/turn-starts.js';
import { notifyAdmins } from '../../store/notifications/notifications.js';
import { beginAttempt, findNext, leaseChannels } from '../../store/notifications/outbox.js';
import { checkServers } from '../../workers/operations/index.js';
import { scriptedModel } from '../../testing/index.js';
import { startLocalStack } from '../../workers/local/stack.js';
import { shell } from '../cli/helpers.js';
import { afterTest, tempFolder } from '../support/cleanup.js';
import { newDatabase } from '../support/deployment.js';
import { call, spyTool, uniqueName } from '../support/longwatch.js';
import { cleanEnv, connectTo, sharedServers } from '../support/servers.js';
import { until } from '../support/until.js';

const run = promisify(execFile);
const warnings: string[] = [];
const logger = pino({ level: 'warn' }, { write: (line) => warnings.push(line) });

/** The prompt lists the tools to call, one a turn. What follows `delegate` is for a sub-agent. */
const model = scriptedModel(({ turn, messages }) => {
  const [first, ...rest] = messages[0].text.split(' ');
  if (first === 'delegate') return turn === 1 ? call(first, { prompt: rest.join(' ') }) : 'Done.';
  const tool = [first, ...rest][turn - 1];
  return tool ? call(tool) : 'Done.';
});

/** An installation with a database of its own, and the commands of the manual to dump and restore it. */
async function production(agent = {}) {
  const shared = await sharedServers();
  const name = uniqueName();
  const [{ setting: bin }] = await shared.db`select setting from pg_config where name = 'BINDIR'`;
  const dump = join(tempFolder(), 'longwatch.dump');
  const pay = spyTool();
  const mail = spyTool({ approval: false });
  const book = spyTool({ reconcile: (_, { idempotencyKey }) => keysOf(book).includes(idempotencyKey) && 'found it' });
  const tools = { pay: pay.tool, mail: mail.tool, book: book.tool, delegate: { agent: 'desk' } };
  const desk = { model, instructions: 'Help.', tools, schedule: { every: '365d' }, hasWork: () => false, ...agent };

  async function site(TEMPORAL_ADDRESS = shared.env.TEMPORAL_ADDRESS) {
    const { url: DATABASE_URL } = await newDatabase();
    const env = { ...cleanEnv, DATABASE_URL, TEMPORAL_ADDRESS };
    const client = createClient({ env });
    afterTest(() => client.close());
    const asked = (job) => until(async () => (await client.listApprovals({ job, status: 'pending' })).items[0]);
    return {
      env,
      client,
      asked,
      async work() {
        const worker = await startWorker({ name, agents: { desk } }, { env, logger });
        afterTest(() => worker.stop({ graceMs: 0 }));
        return worker;
      },
      async park(prompt: string) {
        const { id } = await client.startJob({ agent: 'desk', prompt });
        return (await asked(id), id);
      },
      async answer(job: string, decision: 'approve' | 'deny') {
        const { id: approvalId, jobId } = await asked(job);
        const { outcome } = await client.intervene(jobId, { kind: 'respond_to_approval', approvalId, decision });
        assert.equal(outcome, 'applied');
      },
      ended: async (job: string) => (await client.waitForJob(job)).status,
      backUp: () =>
        run(join(bin, 'pg_dump'), ['--format=custom', '--schema=longwatch', `--file=${dump}`, DATABASE_URL]),
      restore: () =>
        run(join(bin, 'pg_restore'), ['--single-transaction', '--no-owner', `--dbname=${DATABASE_URL}`, dump]),
    };
  }
  return { name, site, pay, mail, book, shared };
}

const keysOf = (spy) => spy.runs.map(({ ctx }) => ctx.idempotencyKey);

describe('backup and restore (scripted model)', function () {
  this.timeout(180_000);

  it('onto an empty Temporal: repeats no write, asks about each, and makes the Schedules again', async () => {
    const { name, site, pay, mail, book } = await production();
    const before = await site();
    const worker = await before.work();
    const [paid, booked, waiting] = await Promise.all(['pay mail', 'book', 'pay'].map((prompt) => before.park(prompt)));
    const old = await before.asked(paid);
    await before.backUp();
    for (const job of [paid, booked]) await before.answer(job, 'approve').then(() => before.ended(job));
    await worker.stop();

    const env = { ...cleanEnv, DATABASE_URL: before.env.DATABASE_URL };
    const empty = await startLocalStack({ dataDir: tempFolder(), env, ui: false, preferUsualPorts: false });
    afterTest(empty.stop);
    const after = await site(empty.temporalAddress);
    await after.restore();
    await assert.rejects(after.work(), { code: 'restore_unfinished', message: /longwatch restored/ });
    assert.match((await shell(after.env).run('restored')).stderr, /invalid_request.*--yes/);
    assert.deepEqual(await shell(after.env).json('restored', '--yes'), {
      jobs: 3,
      calls: 3,
      waitingEvents: 0,
      forgottenJobs: [],
    });
    assert.equal((await after.client.getApproval(old.id)).status, 'cancelled');
    await after.work();

    assert.equal(await after.ended(booked), 'completed');
    const unknown = await after.asked(paid);
    assert.deepEqual([unknown.kind, unknown.tool], ['unknown_outcome', 'pay']);
    assert.match(unknown.reason, /restored backup.*may have run/);
    await after.answer(paid, 'deny');
    // The backup knows nothing of this call, and its tool asks nobody.
    const next = await after.asked(paid);
    assert.deepEqual([next.tool, next.offersAlways], ['mail', false]);
    assert.match(next.reason, /may have made this call already/);
    await after.answer(paid, 'deny');
    await after.answer(waiting, 'approve');
    assert.deepEqual([await after.ended(paid), await after.ended(waiting)], ['completed', 'completed']);
    assert.deepEqual(
      [pay, mail, book].map(({ runs }) => runs.map(({ ctx }) => ctx.jobId)),
      [[paid, waiting], [paid], [booked]],
    );
    const { temporal, disconnect } = await connectTo(after.env);
    afterTest(disconnect);
    assert.equal((await temporal.schedule.getHandle(scheduleId(name, 'desk')).describe()).state.paused, false);
    assert.equal(await after.ended((await after.client.startJob({ agent: 'desk', prompt: 'mail' })).id), 'completed');
  });

  it('beside a Temporal that is ahead: takes over from live and closed runs, and stops forgotten ones', async () => {
    const { site, pay, mail, shared } = await production();
    const before = await site();
    const worker = await before.work();
    const [closed, live, parent, failed] = await Promise.all(
      ['pay', 'pay pay', 'delegate pay mail', 'pay mail'].map((prompt) => before.park(prompt)),
    );
    await shared.temporal.workflow.getHandle(failed).terminate();
    assert.equal(await before.ended(failed), 'failed');
    await before.backUp();
    await before.client.retryJob(failed);
    for (const job of [closed, live, parent]) await before.answer(job, 'approve');
    await Promise.all([before.ended(closed), before.ended(parent), before.ended(failed), before.asked(live)]);
    const forgotten = await before.park('pay');
    await worker.stop();
    await until(async () => (await listRuns(shared.backend, `WorkflowId = "${forgotten}"`)).length > 0);
    assert.deepEqual([pay.runs.length, mail.runs.length], [3, 2]);

    const after = await site();
    await after.restore();
    assert.deepEqual((await recoverAfterRestore({ env: after.env })).forgottenJobs, [forgotten]);
    assert.equal((await recoverAfterRestore({ env: after.env })).jobs, 4);
    await after.work();
    await after.client.retryJob(failed);

    assert.equal((await shared.temporal.workflow.getHandle(forgotten).describe()).status.name, 'TERMINATED');
    for (const job of [closed, live, parent]) {
      assert.equal((await after.asked(job)).kind, 'unknown_outcome');
      await after.answer(job, 'deny');
    }
    for (const job of [live, parent, failed]) {
      assert.match((await after.asked(job)).reason, /restored from a backup/);
      await after.answer(job, job === live ? 'approve' : 'deny');
    }
    for (const job of [closed, live, parent, failed]) assert.equal(await after.ended(job), 'completed');
    assert.deepEqual([pay.runs.length, mail.runs.length], [4, 2]);
  });

  it('has a person approve the writes of each pass for an event that may have been handled, and of no later one', async () => {
    const passes = { events: { wake: '1ms', batch: 1 }, hasWork: undefined, prompt: () => 'mail' };
    const { site, mail } = await production({ ...passes, model: scriptedModel([call('mail'), 'Done.']) });
    const before = await site();
    await (await before.work()).stop();
    const event = (id) => ({ id, source: 'billing', type: 'invoice', payload: {} });
    await before.client.addEvents(['a', 'b'].map(event));
    await before.backUp();

    const after = await site();
    await after.restore();
    assert.equal((await recoverAfterRestore({ env: after.env })).waitingEvents, 2);
    await after.work();
    for (const _ of ['a', 'b']) {
      const { jobId, reason } = await after.asked(undefined);
      assert.match(reason, /restored from a backup/);
      await after.answer(jobId, 'deny');
      await after.ended(jobId);
    }
    assert.equal(mail.runs.length, 0);
    await after.client.addEvents([event('c')]);
    await until(() => mail.runs.length === 1);
  });

  it('under a running worker and client: nothing acts until `restored` has run, and then they carry on', async () => {
    const { name, site, pay, shared } = await production();
    const here = await site();
    await here.work();
    const { backend, db, disconnect } = await connectTo(here.env);
    afterTest(disconnect);
    const job = await here.park('pay pay');
    const first = await here.asked(job);
    await here.backUp();
    await here.answer(job, 'approve');
    await here.asked(job);

    await db`alter schema longwatch rename to replaced`;
    await here.restore();

    const refused = { code: 'restore_unfinished' };
    await assert.rejects(here.answer(job, 'approve'), refused);
    await assert.rejects(here.client.startJob({ agent: 'desk', prompt: 'mail' }), refused);
    await assert.rejects(here.client.triggerAgent('desk'), refused);
    await assert.rejects(readinessCheck(backend)(), refused);
    await assert.rejects(prune(db, { events: '0s' }), refused);
    const failures = (await checkServers({ env: here.env }, name)).filter(({ status }) => status === 'failure');
    assert.ok(failures.some(({ code }) => code === refused.code));
    // A signal goes straight to the worker, whose step must be refused too.
    const answer = { kind: 'respond_to_approval', approvalId: first.id, decision: 'approve', ...first.target };
    const handle = shared.temporal.workflow.getHandle(job);
    await handle.signal('intervene', answer);
    await until(() => warnings.some((line) => line.includes(job) && line.includes(refused.code)));
    assert.equal(pay.runs.length, 1);

    await recoverAfterRestore({ env: here.env });
    assert.equal((await here.asked(job)).kind, 'unknown_outcome');
    await here.answer(job, 'deny');
    await here.answer(job, 'approve');
    assert.deepEqual([await here.ended(job), pay.runs.length], ['completed', 2]);
  });

  it('starts no model call and sends no notification from a restored database', async () => {
    const { name, site } = await production();
    const here = await site();
    await (await here.work()).stop();
    const db = openDatabase(here.env.DATABASE_URL);
    afterTest(() => db.end());
    const { id } = await here.client.startJob({ agent: 'desk', prompt: 'mail' });
    await db`insert into longwatch.channels (id, user_id, type, target, kinds) values ('ch', 'admin', 'webhook', '{}', '{system}')`;
    await notifyAdmins(db, { taskQueue: name }, { title: 'Hello' });
    const lease = () => leaseChannels(db, name, { limit: 1, forMs: 0 });
    const [held] = await lease();
    const message = await findNext(db, held);
    const mayAct = async () => [
      Boolean(await readTurnStart(db, id)),
      await beginAttempt(db, held, message.id),
      (await lease()).length > 0,
    ];

    await beginRestore(db);
    assert.deepEqual(await mayAct(), [false, false, false]);
    await finishRestore(db);
    assert.deepEqual(await mayAct(), [true, true, true]);
  });

  it('notices a second restore, even if the jobs table gets the oid that the first gave it', async () => {
    const { site } = await production();
    const [first, second, third] = [await site(), await site(), await site()];
    await (await first.work()).stop();
    await first.backUp().then(second.restore);
    await recoverAfterRestore({ env: second.env });
    await second.backUp().then(third.restore);

    // What a fresh server does: every oid is as it was just after the restore before.
    const db = openDatabase(third.env.DATABASE_URL);
    afterTest(() => db.end());
    await db`update longwatch.origin set jobs_oid = 'longwatch.jobs'::regclass::oid::bigint,
      mark_oid = mark_oid - jobs_oid + 'longwatch.jobs'::regclass::oid::bigint`;
    await assert.rejects(third.work(), { code: 'restore_unfinished' });
  });
});

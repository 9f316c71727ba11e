import assert from 'node:assert/strict';
import { postgresDoctor } from '../../../agents/index.js';
import { FAULTS } from '../../../agents/doctor/faults/index.js';
import { accountOf } from '../../../core/investigations/wording/account.js';
import { namesIn } from '../../../core/investigations/wording/names.js';
import { detailsOf } from '../../../core/investigations/wording/steps.js';
import { startWorker } from '../../../index.js';
import { installation } from '../../support/longwatch.js';
import { deadAddress } from '../../support/ports.js';
import { logger } from '../../support/servers.js';
import { allBut, finishJob, trigger } from './jobs.js';
import { ODD_TABLE, USABLE, usePatient } from './patient.js';

const QUICK = { lockWait: '1ms', idleConnection: '1ms', slotBytes: 50_000 };
/** Each check is a step of the job, so the tests of remedies leave these out. */
const ADVICE_ONLY = FAULTS.filter(({ remedy }) => !remedy).map(({ name }) => name);
const STRICT = { ...QUICK, idleTransaction: '1ms', runawayQuery: '1ms' };

describe('postgresDoctor', function () {
  this.timeout(120_000);
  const patient = usePatient();
  let lw: Awaited<ReturnType<typeof installation>>;
  let worker: Awaited<ReturnType<typeof startWorker>>;
  let otherUrl: () => string | Promise<string>;

  before(async () => {
    lw = await installation();
    const { url } = patient;
    const agents = {
      doctor: postgresDoctor({ url, thresholds: STRICT, skip: ADVICE_ONLY }),
      thorough: postgresDoctor({ url, thresholds: STRICT }),
      usual: postgresDoctor({ url, thresholds: { lockWait: '200ms' } }),
      thrifty: postgresDoctor({ url, thresholds: STRICT, limits: { maxCost: 12 } }),
      watchful: postgresDoctor({
        url,
        thresholds: { lockWait: '1500ms' },
        skip: allBut('sequence_exhaustion', 'unexplained_symptom'),
      }),
      limited: postgresDoctor({
        url: () => patient.urlOf('watcher'),
        skip: allBut('connection_limit', 'dead_row_bloat'),
        timeout: '1s',
      }),
      locks: postgresDoctor({ url, thresholds: QUICK, skip: allBut('lock_pileup', 'unexplained_symptom') }),
      passing: postgresDoctor({ url: () => otherUrl(), thresholds: QUICK, skip: allBut('lock_pileup') }),
      other: postgresDoctor({ url: () => otherUrl(), thresholds: QUICK }),
      queue: postgresDoctor({ url, thresholds: { ...QUICK, lockWaiters: 2 }, skip: allBut('lock_pileup') }),
      tables: postgresDoctor({ url: () => otherUrl(), thresholds: { deadRows: 10 }, skip: allBut('dead_row_bloat') }),
      hasty: postgresDoctor({ url: () => patient.urlOf('watcher'), timeout: '1s' }),
    };
    worker = await startWorker({ name: lw.name, agents }, { env: lw.env, logger });
  });

  after(() => worker?.stop({ graceMs: 0 }));

  const start = async (agent = 'doctor', prompt?: string) => (await lw.client.startJob({ agent, prompt })).id;

  const finish = (jobId: string, decision?: string) => finishJob(lw, jobId, decision);
  const examine = async (agent?: string, decision?: string) => finish(await start(agent), decision);

  it('lists the checks that found no fault, does not say more, and keeps its password to itself', async () => {
    await patient.idleTransaction();
    const jobId = await start('usual');

    const { standings, summary, stop } = await finish(jobId);

    assert.deepEqual(standings, {});
    assert.equal(stop, 'objective_complete');
    assert.match(summary, /^Postgres 127.0.0.1:\d+\/postgres: no fault found among these checks\.\n/);
    assert.doesNotMatch(summary, /healthy/);
    assert.equal(summary.match(/^- .+: .+$/gm).length, FAULTS.length);
    assert.match(summary, /longest idle transaction had lasted .*limit is 5 min[^]* \d+ of 15 connections were in use/);
    const steps = await lw.log(jobId, 'step');
    const { notChosen } = detailsOf(steps[0], namesIn(steps, {}));
    assert.match(notChosen[0][0], /^[^,]+(, [^,]+){3} and \d+ others$/);
    const everything = JSON.stringify([await lw.log(jobId), await lw.client.getJob(jobId)]);
    assert.equal(everything.includes(new URL(patient.url()).password), false);
  });

  it('names the root of a lock pile-up, and ends only that', async () => {
    const { root, waiters } = await patient.pileUp();

    const jobId = await start('locks');
    await lw.parked(jobId);
    const waiting = accountOf(await lw.client.getJob(jobId), await lw.log(jobId));
    const { standings, summary, asked } = await finish(jobId);

    assert.match(waiting.seen, new RegExp(`^The checks showed: 2 sessions waiting .* behind session ${root.pid} `));
    assert.equal(waiting.toDo, 'Someone needs to approve or deny its request to run “end blocker”.');
    assert.match(
      summary,
      new RegExp(`Concluded: Confirmed and fixed: .*ended session ${root.pid}.*\\nWhat to do: Tell whoever`),
    );

    assert.deepEqual(standings, { lock_pileup: 'mended' });
    assert.match(summary, new RegExp(`2 sessions waiting .* behind session ${root.pid} .*update accounts`));
    assert.match(asked[0].preview.text, new RegExp(`rolled back[^]*session ${root.pid} .*directly blocks 1 session`));
    assert.deepEqual(await Promise.all(waiters.map(({ ended }) => ended)), ['ok', 'ok']);
  });

  it('does not call a pile-up mended when its lock has only changed hands', async () => {
    await patient.idleTransaction();
    const [next, last] = await patient.crowd(2);
    await next.start('begin; update accounts set balance = 2 where id = 1', 'Lock');
    await last.start('update accounts set balance = 3 where id = 1', 'Lock');

    const { standings, summary } = await examine('queue');

    assert.deepEqual(standings, { lock_pileup: 'confirmed' });
    assert.match(summary, /it may not be over: a later check found 1 session still waiting/);
  });

  it('asks once about an idle transaction that is the root of a pile-up', async () => {
    await patient.pileUp();

    const { standings, tools } = await examine();

    assert.deepEqual(standings, { lock_pileup: 'mended', idle_transaction: 'mended' });
    assert.deepEqual(tools, ['end_blocker']);
  });

  it('does nothing that is denied, and does not ask for it under another name', async () => {
    const { root } = await patient.pileUp();
    const other = await patient.session();
    await other.run('begin');

    const { standings, asked, summary } = await examine('doctor', 'deny');

    assert.deepEqual(standings, { lock_pileup: 'confirmed', idle_transaction: 'confirmed' });
    assert.deepEqual(
      asked.map(({ args }) => args.targets.map(({ pid }) => pid)),
      [[root.pid], [other.pid]],
    );
    assert.match(
      summary,
      /not fixed: the remedy was not approved.*\nWhat to do: Ask whoever runs the blocking session/,
    );
    assert.match(summary, new RegExp(`Also seen \\(idle transaction\\):\\n- session ${other.pid} `));
    for (const { pid } of [root, other]) assert.equal((await patient.activity(pid)).state, 'idle in transaction');
  });

  it('leaves a session alone that moved on while the approval waited', async () => {
    const idle = await patient.idleTransaction();
    const jobId = await start();
    await lw.parked(jobId);
    await idle.run('commit; begin');

    const { standings, summary } = await finish(jobId);

    assert.deepEqual(standings, { idle_transaction: 'confirmed' });
    assert.match(summary, /no longer as it was found, and was left alone/);
    assert.ok(await patient.activity(idle.pid));
  });

  it('diagnoses five faults at once before it asks, and mends the four that it can', async () => {
    await patient.bloat(ODD_TABLE);
    await patient.scan('orders');
    await patient.abandonSlot('old_standby');
    const idle = await patient.idleTransaction();
    const runaway = await patient.runaway();
    const jobId = await start('thorough');
    await lw.parked(jobId);
    const before = JSON.stringify(await lw.log(jobId));

    const { standings, tools, summary } = await finish(jobId);

    for (const { topic: fact } of FAULTS) assert.ok(before.includes(`"fact":"${fact}"`), fact);
    assert.deepEqual(standings, {
      idle_transaction: 'mended',
      runaway_query: 'mended',
      abandoned_slot: 'mended',
      dead_row_bloat: 'mended',
      missing_index: 'confirmed',
    });
    assert.deepEqual(tools, ['end_idle_transaction', 'cancel_query', 'drop_slot', 'vacuum_table']);
    assert.match(
      summary,
      /^Found at Postgres \S+: missing index on table public.orders, idle transaction in session \d+ \(fixed\)/,
    );
    assert.match(
      summary,
      /Table public.orders has had 60 sequential scans.*limit is 50 scans[^]*CREATE INDEX CONCURRENTLY/,
    );
    assert.match(
      summary,
      new RegExp(`Session ${idle.pid} .* idle in transaction for [\\d.]+ m?s \\(the limit is 1 ms\\)`),
    );
    assert.match(summary, new RegExp(`Session ${runaway.pid} .*limit is 1 ms\\), running "select pg_sleep`));
    assert.match(summary, /slot old_standby .* holds back \d+ [KM]iB .*limit is 49 KiB/);
    assert.equal(summary.match(/^Suspected: .+\nSeen: .+\nConcluded: .+\nWhat to do: .+$/gm).length, 5);
    assert.ok(
      summary.includes(`Table public.${ODD_TABLE} has 11,000 dead rows and 1,000 live rows (the limit is 10,000`),
    );
    assert.equal(await patient.activity(idle.pid), undefined);
    assert.equal(await runaway.ended, '57014');
    assert.ok(await patient.activity(runaway.pid));
    assert.deepEqual(await patient.slots(), []);
    assert.deepEqual([...(await patient.admin()`select relname from pg_stat_user_tables where n_dead_tup > 10`)], []);
  });

  it('does not call a table mended when the vacuum could not remove its dead rows', async () => {
    await (await patient.session()).run('begin isolation level repeatable read; select from accounts');
    await patient.bloat('orders');
    otherUrl = patient.url;

    const { standings, summary } = await examine('tables');

    assert.deepEqual(standings, { dead_row_bloat: 'confirmed' });
    assert.match(summary, /vacuumed table public.orders[^]*still found[^]*An old transaction/);
  });

  it('tells the tables that it vacuumed from others that remain', async () => {
    for (let at = 0; at < 11; at++)
      await patient.admin().unsafe(`create table t${at} as select generate_series(1, ${100 - at}); delete from t${at}`);
    await patient.admin()`select pg_stat_force_next_flush()`;
    otherUrl = patient.url;

    const { standings, summary } = await examine('tables');

    assert.deepEqual(standings, { dead_row_bloat: 'confirmed' });
    assert.match(
      summary,
      /a later check found 1 other that it had not treated: table public.t10 .*\nWhat to do: Run the doctor again/,
    );
  });

  it('does nothing if the URL has moved to another database while the approval waited', async () => {
    await patient.bloat('orders');
    otherUrl = patient.url;
    const jobId = await start('tables');
    await lw.parked(jobId);
    otherUrl = () => patient.url().replace('/postgres?', '/template1?');

    const { standings, summary, asked } = await finish(jobId);

    assert.deepEqual(standings, { dead_row_bloat: 'confirmed' });
    assert.match(asked[0].args.address, /^127.0.0.1:\d+\/postgres$/);
    assert.match(
      summary,
      /changed nothing \(failed: the option url now points to \S+template1, .* so nothing was done/,
    );
  });

  it('closes idle connections when they run out, and no more than it needs to', async () => {
    await patient.crowd(USABLE - 1, patient.urlOf('nobody'));
    await patient.admin()`listen so_that_this_one_is_spared`;

    const { standings, summary } = await examine();

    assert.deepEqual(standings, { connection_exhaustion: 'mended' });
    assert.match(summary, /15 of 15 connections are in use, 14 of them by user "nobody" with "leaky"/);
    assert.equal(await patient.clients(), 10);
  });

  it('takes being turned away for exhaustion, and says what it could not check', async () => {
    await patient.crowd(USABLE - 1);

    const { standings, summary } = await examine('hasty');

    assert.equal(standings.connection_exhaustion, 'confirmed');
    assert.match(summary, /refused the doctor's own connection[^]*Not checked in full for lock pile-up/);
  });

  it("is not sure of health when it cannot see others' sessions, or reach the server", async () => {
    await patient.idleTransaction();
    otherUrl = () => patient.urlOf('nobody');
    const blind = await examine('other');
    const address = await deadAddress();
    otherUrl = () => `postgres://me:s3cret@${address}/shop`;
    const absent = await examine('other');

    assert.deepEqual(blind.standings, {
      idle_transaction: 'open',
      runaway_query: 'open',
      long_transaction: 'open',
      unexplained_symptom: 'open',
    });
    assert.match(
      blind.summary,
      /^Could not check everything[^]*cannot see into \d+ sessions?[^]*What to do: .*grant pg_monitor/,
    );
    assert.match(
      absent.summary,
      /^Could not examine Postgres 127.0.0.1:\d+\/shop: .*ECONNREFUSED[^]*What to do: Check that the server is up/,
    );
  });

  it('reports failures that no fault explains, and puts them down to a fault that can', async () => {
    await patient.admin().unsafe('create table tickets (id smallserial check (id < 0))');
    await patient.repeat('insert into tickets default values');
    const unexplained = await examine('watchful');
    await patient.admin()`select setval('tickets_id_seq', 32767)`;
    const explained = await examine('watchful');

    assert.deepEqual(unexplained.standings, { unexplained_symptom: 'confirmed' });
    assert.match(
      unexplained.summary,
      /^Found at \S+ \S+ unexplained symptom \(rolled-back transactions\)[^]*\d+ of \d+ transactions fail/,
    );
    assert.deepEqual(explained.standings, { sequence_exhaustion: 'confirmed' });
    assert.match(explained.summary, /may explain:\n- within .* fail or roll back .*\(sequence exhaustion\)/);
  });

  it('reports the limit that keeps its own role out, and what it could not check', async () => {
    await patient.change('alter role watcher connection limit 0', 'alter role watcher connection limit -1');

    const { standings, summary } = await examine('limited');

    assert.deepEqual(standings, { connection_limit: 'confirmed', dead_row_bloat: 'open' });
    assert.match(
      summary,
      /^Found at .*connection limit[^]*too many connections for role[^]*Not checked in full for dead-row/,
    );
  });

  it('spends a small budget on a remedy before the rare checks, and says which it left out', async () => {
    await patient.bloat('orders');

    const { standings, summary, stop } = await examine('thrifty');

    assert.deepEqual([standings.dead_row_bloat, stop], ['mended', 'budget']);
    assert.match(summary, /Not checked in full for .*unexplained symptom/);
  });

  it('takes a lock wait that passes for a false positive', async () => {
    const { root } = await patient.pileUp();
    const started = start('passing');
    otherUrl = async () => {
      const isSecondLook = JSON.stringify(await lw.log(await started)).includes('collect_active_evidence');
      if (isSecondLook) await root.run('rollback');
      return patient.url();
    };
    const jobId = await started;

    const { actions, standings, tools } = await finish(jobId);

    assert.equal(actions.check_locks, 'false_positive');
    assert.deepEqual({ standings, tools }, { standings: {}, tools: [] });
  });

  it('on a schedule costs nothing while all is well, and repeats neither news nor a refused request', async () => {
    const own = await installation();
    const agent = `watch-${own.name}`;
    const skip = allBut('idle_transaction', 'missing_index');
    const watch = postgresDoctor({ url: patient.url, thresholds: STRICT, skip, schedule: { every: '1d' } });
    await own.work({ agents: { [agent]: watch } });
    const tick = () => trigger(own, agent);
    const titles = async () => {
      const { items } = await own.client.listNotifications();
      const mine = items.filter((each) => each.agent === agent && each.kind === 'agent');
      return mine.map(({ title }) => title.replace(/Postgres \S+\w/, 'it')).toReversed();
    };
    assert.equal((await tick()).outcome, 'nothing_to_do');

    const idle = await patient.idleTransaction();
    assert.deepEqual((await finish((await tick()).jobId, 'deny')).tools, ['end_idle_transaction']);
    assert.equal((await tick()).outcome, 'nothing_to_do');

    await patient.scan('orders');
    assert.deepEqual((await finish((await tick()).jobId)).tools, []);
    const byHand = await own.client.startJob({ agent, prompt: 'Ask me again.' });
    assert.deepEqual((await finish(byHand.id, 'deny')).tools, ['end_idle_transaction']);

    await idle.run('rollback');
    await patient.admin()`drop table orders`;
    await finish((await tick()).jobId);
    assert.equal((await tick()).outcome, 'nothing_to_do');
    assert.deepEqual(await titles(), [
      `Found at it: idle transaction in session ${idle.pid}.`,
      `Found at it: idle transaction in session ${idle.pid}, missing index on table public.orders.`,
      'it: no fault found among these checks.',
    ]);
  });

  it('on a schedule starts one job for a finding that jobs may not check, and still sees what is new', async () => {
    const own = await installation();
    const agent = `barred-${own.name}`;
    let suppress = ['check_indexes'];
    const skip = allBut('missing_index');
    const watch = postgresDoctor({ url: patient.url, skip, suppress: () => suppress, schedule: { every: '1d' } });
    await own.work({ agents: { [agent]: watch } });
    const tick = () => trigger(own, agent);
    assert.equal((await tick()).outcome, 'nothing_to_do');

    await patient.scan('orders');
    assert.match((await finish((await tick()).jobId)).summary, /^Could not check everything/);
    assert.equal((await tick()).outcome, 'nothing_to_do');

    suppress = ['first_look'];
    await patient.scan('items');
    assert.match((await finish((await tick()).jobId)).summary, /^Could not check everything/);
    assert.equal((await tick()).outcome, 'nothing_to_do');
    await patient.admin()`drop table orders, items`;
    assert.equal((await tick()).outcome, 'nothing_to_do');
  });
});

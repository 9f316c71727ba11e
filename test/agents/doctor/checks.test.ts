import assert from 'node:assert/strict';
import { postgresDoctor } from '../../../agents/index.js';
import { addressOf } from '../../../agents/doctor/connection.js';
import { afterTest } from '../../support/cleanup.js';
import { deadAddress } from '../../support/ports.js';
import { AT_ONCE, doctorOf, results } from './examine.js';
import { ODD_TABLE, USABLE, usePatient } from './patient.js';

describe("the doctor's checks and remedies", () => {
  const patient = usePatient();

  const doctor = doctorOf(patient.url);

  it('takes a query that waits for a lock for no runaway, and a short wait for no pile-up', async () => {
    await patient.pileUp();

    assert.equal((await doctor().check('queries')).count, 0);
    const { count, suspects } = await doctor({ thresholds: { lockWait: '1m' } }).check('locks');
    assert.deepEqual({ count, suspects }, { count: 0, suspects: 2 });
    assert.equal((await doctor({ thresholds: { ...AT_ONCE, lockWaiters: 3 } }).check('locks')).count, 0);
  });

  it('takes maintenance for no fault, and does not offer to end it when it blocks others', async () => {
    const { root } = await patient.pileUp('pg_dump');
    await (await patient.session('nightly')).start('select pg_sleep(600)', 'Timeout');
    await patient.admin().unsafe(`create table wide as select 1 as id;
      create function slow(int) returns int immutable language sql as 'select 1 from pg_sleep(600)'`);
    await patient.runaway('/* migration 7 */ CREATE INDEX ON wide (slow(id))');
    const { check } = doctor({ maintenance: ['nightly'] });

    assert.equal((await check('idle')).count, 0);
    assert.equal((await check('queries')).count, 0);
    const { found, treatable } = await check('locks');
    assert.match(found[0].text, new RegExp(`behind session ${root.pid} `));
    assert.equal(treatable, 0);
  });

  it('names a prepared transaction as a root that has no session to end', async () => {
    await patient.prepare('harmless', 'update accounts set balance = 1 where id = 2');
    await patient.prepare('left');
    await (await patient.session()).start('update accounts set balance = 2 where id = 1', 'Lock');

    const { found, treatable } = await doctor().check('locks');

    assert.match(found[0].text, /behind a prepared transaction, 'left' /);
    assert.equal(treatable, 0);
  });

  it('leaves a blocker alone once nobody waits for it', async () => {
    const { root, waiters } = await patient.pileUp();
    const seen = await doctor().check('locks');
    await patient.admin()`select pg_cancel_backend(${waiters[0].pid})`;
    await Promise.all(waiters.map(({ ended }) => ended));

    assert.deepEqual(results(await doctor().mend('end_blocker', seen)), ['changed']);
    assert.equal((await patient.activity(root.pid)).state, 'idle in transaction');
  });

  it('takes a standby that waits for its leader for no pile-up, even while the leader works', async () => {
    const leader = await patient.session();
    await leader.run('select pg_advisory_lock(1)');
    await (await patient.session()).start('select pg_advisory_lock(1)', 'Lock');

    assert.equal((await doctor().check('locks')).suspects, 0);
    assert.equal((await doctor({ url: patient.urlOf('nobody') }).check('locks')).suspects, 0);
    await leader.run('begin; update accounts set balance = 1');
    assert.equal((await doctor().check('locks')).suspects, 0);

    const writer = await (await patient.session()).start('update accounts set balance = 2', 'Lock');
    const seen = await doctor().check('locks');
    await patient.admin()`select pg_cancel_backend(${writer.pid})`;
    await writer.ended;
    assert.deepEqual(results(await doctor().mend('end_blocker', seen)), ['changed']);
  });

  it("ends a transaction that holds an advisory lock, and a session whose lock holds up others' rows", async () => {
    const [inTransaction, holder, first, second] = await patient.crowd(4);
    await inTransaction.run('begin; select pg_advisory_xact_lock(1)');
    await first.start('select pg_advisory_xact_lock(1)', 'Lock');
    await holder.run('select pg_advisory_lock(2)');
    await (await patient.idleTransaction()).start('select pg_advisory_lock(2)', 'Lock');
    await second.start('update accounts set balance = 2', 'Lock');

    const { attempts } = await doctor().mend('end_blocker', await doctor().check('locks'));

    assert.deepEqual(
      attempts.map(({ text }) => text),
      [holder, inTransaction].map(({ pid }) => `ended session ${pid}`),
    );
  });

  it('looks at no other database than that of its job', async () => {
    const address = await addressOf({ url: patient.url, timeout: 1000 });
    const { run } = doctor({ url: `${patient.url()}&database=template1` });

    assert.match((await run('first_look', { address })).error, /now points to \S+template1/);
    for (const probe of ['check_bloat', 'confirm_locks', 'revisit_idle', 'verify_bloat'])
      assert.equal((await run(probe, { address })).looked, false, probe);
  });

  it('cancels neither a later query of the session, nor a later session with its pid', async () => {
    const session = await patient.session();
    const first = await session.start('select pg_sleep(600)', 'Timeout');
    const seen = await doctor().check('queries');
    await patient.admin()`select pg_cancel_backend(${session.pid})`;
    await first.ended;
    await session.start('select pg_sleep(600)', 'Timeout');
    const earlier = await doctor().check('queries');
    earlier.found[0].targets[0].backendStart = '2020-01-01T00:00:00.000000Z';

    assert.deepEqual(results(await doctor().mend('cancel_query', seen)), ['changed']);
    assert.deepEqual(results(await doctor().mend('cancel_query', earlier)), ['gone']);
    assert.equal((await patient.activity(session.pid)).state, 'active');
  });

  it('keeps a slot that has been read since', async () => {
    await patient.abandonSlot('standby');
    const seen = await doctor().check('slots');
    await patient.admin()`select pg_replication_slot_advance('standby', pg_current_wal_lsn())`;

    assert.deepEqual(results(await doctor().mend('drop_slot', seen)), ['changed']);
    assert.deepEqual(await patient.slots(), ['standby']);
    assert.equal((await doctor({ thresholds: {} }).check('slots')).count, 0);
  });

  it('vacuums no table that has taken the name of the one it found', async () => {
    await patient.bloat('orders');
    const seen = await doctor().check('bloat');
    await patient.admin().unsafe('alter table orders rename to old; create table orders ()');
    assert.deepEqual(results(await doctor().mend('vacuum_table', seen)), ['changed']);
    await patient.admin()`drop table old`;
    assert.deepEqual(results(await doctor().mend('vacuum_table', seen)), ['gone']);
  });

  it('says that a remedy failed when its role may only watch', async () => {
    await patient.bloat('orders');
    const idle = await patient.idleTransaction();
    const { check, mend } = doctor({ url: patient.urlOf('watcher') });

    assert.deepEqual(results(await mend('vacuum_table', await check('bloat'))), ['failed']);
    assert.deepEqual(results(await mend('end_idle_transaction', await check('idle'))), ['failed']);
    assert.ok(await patient.activity(idle.pid));
  });

  it('does not offer to close a connection that listens or holds an advisory lock', async () => {
    const [listener, leader, plain] = await patient.crowd(3);
    await listener.run('listen news');
    await leader.run('select pg_advisory_lock(1)');

    const { found } = await doctor({ thresholds: { ...AT_ONCE, connectionShare: 1 / USABLE } }).check('connections');

    const offered = found[0].targets.map(({ pid }) => pid);
    assert.deepEqual(
      [listener, leader, plain].map(({ pid }) => offered.includes(pid)),
      [false, false, true],
    );
  });

  it("takes a limit on its own role for no exhaustion of the server's connections", async () => {
    await patient.admin()`create role limited login password 'pw-of-limited' connection limit 0`;

    const { count, unchecked } = await doctor({ url: patient.urlOf('limited'), timeout: '1s' }).check('connections');

    assert.equal(count, 0);
    assert.match(unchecked, /too many connections for role/);
  });

  it("takes a database's own limit for no exhaustion of the server's connections", async () => {
    await patient.admin()`alter database postgres connection limit 0`;
    afterTest(() => patient.admin()`alter database postgres connection limit -1`);
    const { run, check } = doctor({ url: patient.urlOf('watcher'), timeout: '1s' });

    const { count, unchecked } = await check('connections');

    assert.equal(count, 0);
    assert.match(unchecked, /too many connections for database/);
    assert.equal((await run('first_look')).status, 'failed');
  });

  it('finds no missing index where the queries use one', async () => {
    await patient.scan('orders', { isIndexed: true });
    await patient.scan(ODD_TABLE);

    const { found } = await doctor().check('indexes');

    assert.deepEqual(
      found.map(({ text }) => text.split(' has had')[0]),
      [`table public.${ODD_TABLE}`],
    );
  });

  it('shows a query as one short line, without passwords or control characters', async () => {
    const { password } = new URL(patient.url());
    await patient.runaway(
      `select pg_sleep(600),\n'${password}', '\u001b[2J\u202e' /* password 'hunter2' */ ${'-- é'.repeat(200)}`,
    );

    const [{ text }] = (await doctor().check('queries')).found;

    assert.match(text, /select pg_sleep\(600\), '\*\*\*', '\\+u001b\[2J\\+u202e' \/\* password '\*\*\*'/);
    assert.ok(text.length < 400);
  });

  it('shows no part of a password when the URL is wrong', async () => {
    const address = await deadAddress();
    const urls = [
      () => `postgres://me:s3cret@${address}/db`,
      () => `postgres://me:s3/cret@${address}/db`,
      () => `postgres://me@${address}/db?password=s3cret&target_session_attrs=s3cret`,
      () => patient.url().replace(/:\w+@/, ':s3cret@'),
      () => Promise.reject(new Error('cannot parse s3cret')),
      () => undefined,
    ];
    for (const url of urls) {
      const access = await doctor({ url }).run('first_look');
      assert.equal(access.status, 'failed');
      assert.doesNotMatch(`${access.error} ${await postgresDoctor({ url }).subject()}`, /s3|cret/);
    }
  });
});

describe("the doctor's options", () => {
  const url = () => undefined;

  it('are refused with the field and what it must be', () => {
    const wrong: [unknown, RegExp][] = [
      [undefined, /postgresDoctor: must be an object of options, with a url/],
      [{ url: 'mysql://me:s3cret@localhost/db' }, /^(?!.*s3cret).*url: must be postgres:/],
      [{ url, thresholds: { lockWait: 5 } }, /thresholds.lockWait: must be a duration/],
      [{ url, thresholds: { connectionShare: 90 } }, /connectionShare: must be above 0 and at most 1/],
      [{ url, thresholds: { deadrows: 1 } }, /has no field deadrows/],
      [{ url, skip: ['bloat'] }, /skip.0: .*dead_row_bloat/],
    ];
    for (const [options, message] of wrong)
      assert.throws(() => postgresDoctor(options), { code: 'config_invalid', message });
  });

  it('give a pass the time that a vacuum may take, unless they set their own', () => {
    const passesOf = (passes?: object) => postgresDoctor({ url, schedule: { every: '5m' }, passes }).passes;

    assert.deepEqual(passesOf(), { maxWorkTime: '8h' });
    assert.deepEqual(passesOf({ retryDelay: '1m' }), { retryDelay: '1m', maxWorkTime: '8h' });
    assert.deepEqual(passesOf({ maxWorkTime: '1h' }), { maxWorkTime: '1h' });
  });

  it('judge a remedy only after a wait, where clients may bring the fault straight back', () => {
    const { actions } = postgresDoctor({ url });

    for (const name of ['end_blocker', 'close_idle_connections'])
      assert.equal(actions[name].active.wait({ settings: {} }), '5000ms');
  });

  it('keep it for admins, and have every remedy ask a person', () => {
    const approval = { ttl: '1h', approvers: ['dba'] };
    const { scope, actions, hypotheses } = postgresDoctor({ url, approval, skip: ['abandoned_slot'] });
    const remedies = Object.values(actions).filter(({ tool }) => tool.effect !== 'read');

    assert.equal(scope, 'instance');
    assert.equal('abandoned_slot' in hypotheses, false);
    assert.equal(remedies.length, 5);
    for (const { tool } of remedies) assert.deepEqual([tool.irreversible, tool.approval], [true, approval]);
    for (const [name, { learns }] of Object.entries(actions)) assert.equal(learns, false, name);
  });
});

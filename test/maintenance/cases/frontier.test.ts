import assert from 'node:assert/strict';
import { findHeldCase, usersWithReadyCases } from '../../../store/maintenance/cases/claims.js';
import { findJob } from '../../../store/kernel/jobs/jobs.js';
import { resolveEvidence } from '../../../store/maintenance/cases/evidence.js';
import { openRegressionCase } from '../../../store/maintenance/cases/sightings.js';
import { findOrientationHead, stageOrientation } from '../../../store/orientation/orientation.js';
import { getUser } from '../../../store/kernel/access/users.js';
import { caller, refusal, served } from '../../kernel/http/helpers.js';
import { call } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { maintained } from './helpers.js';

const idle = () => maintained({ worker: false });
const states = (cases) => cases.map(({ id, status, readiness }) => [id, status, readiness]);
const types = ({ history }) => history.map(({ type }) => type);

describe('the frontier (scripted model)', () => {
  it('ranks by selection and then impact, and gives each case to one job', async () => {
    const { lw, agent, mender, user, client, report, frontier, idleJob, claim } = await idle();
    const [small, big, chosen] = [await report('Small'), await report('Big'), await report('Chosen')];
    await report('Big');
    await report('Small');
    await report('Big');

    await client.decideFrontier({ decision: 'select', case: chosen });

    assert.deepEqual(
      (await frontier()).map(({ id }) => id),
      [chosen, big, small],
    );
    const [state] =
      await lw.db`select wake_at from longwatch.pass_states where agent = ${mender} and user_id = ${user}`;
    assert.ok(state.wakeAt <= new Date());
    assert.deepEqual(await usersWithReadyCases(lw.db, [agent], [user, 'admin']), [user]);
    const first = await idleJob();
    assert.deepEqual([(await claim(first)).id, (await claim(first)).id], [chosen, chosen]);
    const others = await Promise.all([1, 2, 3].map(async () => (await claim(await idleJob()))?.id));
    assert.deepEqual(new Set(others), new Set([big, small, undefined]));
    assert.deepEqual(await usersWithReadyCases(lw.db, [agent], [user]), []);
  });

  it('takes a case back in each way that an attempt can end', async () => {
    const { client, report, idleJob, claim, release } = await idle();
    const id = await report('Odd');
    const state = async () => states([await client.getCase(id)])[0].slice(1);
    async function attempt(next) {
      const job = await idleJob();
      await claim(job);
      await release(job, next);
      await release(job, 'resolved');
      return state();
    }

    assert.deepEqual(await attempt('ready'), ['open', 'ready']);
    assert.deepEqual(await attempt({ missing: ['call_1'] }), ['open', 'needs_evidence']);
    assert.deepEqual((await client.getCase(id)).missing, ['call_1']);
    await report('Odd');
    assert.deepEqual(await attempt('wait'), ['open', 'gathering']);
    await report('Odd');
    assert.deepEqual(await state(), ['open', 'gathering']);
    await report('Odd');
    assert.equal((await attempt('resolved'))[0], 'resolved');

    const ends = types(await client.getCase(id)).filter((type) => type !== 'claimed');
    assert.deepEqual(ends, ['opened', 'released', 'needs_evidence', 'released', 'resolved']);
    assert.notEqual(await report('Odd'), id);
  });

  it('keeps everything quiet until new evidence or a selection', async () => {
    const { agent, user, client, report, frontier, idleJob, claim, release } = await idle();
    const [held, job] = [await report('Held'), await idleJob()];
    await claim(job);
    const [again, chosen] = [await report('Again'), await report('Chosen')];
    await client.decideFrontier({ decision: 'select', case: chosen });

    await client.decideFrontier({ decision: 'quiet', agent, reason: 'Holiday.' });
    await release(job, 'ready');

    assert.equal(await claim(job), undefined);
    const { by, reason } = (await client.getFrontier({ agent })).lastQuiet;
    assert.deepEqual([by, reason], [user, 'Holiday.']);
    await report('Again');
    await client.decideFrontier({ decision: 'select', case: chosen });
    assert.deepEqual(states(await frontier()), [
      [chosen, 'selected', 'ready'],
      [again, 'open', 'ready'],
      [held, 'open', 'gathering'],
    ]);
  });

  it('brings back a case whose deadline passed while no worker ran, and wakes its maintainer', async () => {
    const { lw, agent, mender, user, client, report, work } = await idle();
    const [soon, late] = [await report('Soon'), await report('Late')];
    await client.decideFrontier({ decision: 'defer', case: late, until: '1d' });
    const { record } = await client.decideFrontier({ decision: 'defer', case: soon, until: '50ms' });
    await until(() => new Date() > new Date(record.until));
    assert.deepEqual(await usersWithReadyCases(lw.db, [agent], [user]), []);
    await lw.client.updateAgent(mender, { enabled: true });
    // Its schedule has nothing due, so only a wake gets this user looked at.
    await lw.db`
      insert into longwatch.pass_states (agent, user_id, due_at) values (${mender}, ${user}, now() + interval '1 day')
      on conflict (agent, user_id) do update set due_at = excluded.due_at, wake_at = null`;

    await work();

    await until(async () => types(await client.getCase(soon)).includes('claimed'));
    assert.deepEqual(types(await client.getCase(soon)).slice(0, 4), ['opened', 'deferred', 'returned', 'claimed']);
    assert.equal((await client.getCase(late)).status, 'deferred');
  });

  it('cancels the job that holds an abandoned case, and gives it no other', async () => {
    const { lw, client, report, start, ended, claim } = await maintained();
    const id = await report('Odd');
    const job = await findJob(lw.db, await start([call('pay', { amount: 1 })]));
    await claim(job);
    await report('Other');
    for (const more of [{ decision: 'select' }, { decision: 'defer', until: '1d' }] as const)
      await assert.rejects(client.decideFrontier({ case: id, ...more }), { code: 'decision_refused' });

    const decided = await client.decideFrontier({ decision: 'abandon', case: id, reason: 'Not worth it.' });

    assert.equal(decided.case.status, 'cancelled');
    assert.deepEqual([await findHeldCase(lw.db, job.id), await claim(job)], [undefined, undefined]);
    const { status, error } = await ended(job.id);
    assert.deepEqual([status, error.message], ['cancelled', `Its case, ${id}, was abandoned: Not worth it.`]);
    await assert.rejects(client.decideFrontier({ decision: 'select', case: id }), { code: 'decision_refused' });
  });

  it('selects and adopts together or not at all, and once for one id', async () => {
    const { lw, agent, user, client, report } = await idle();
    const [id, owner] = [await report('Odd'), await getUser(lw.db, user)];
    const scope = { kind: 'user', agent, user } as const;
    const revision = (await lw.db.begin((sql) => stageOrientation(sql, { scope, text: 'Look first.' }, owner))).id;
    const select = (expectedParent, more = {}) =>
      client.decideFrontier({
        decision: 'select',
        case: id,
        id: 'once',
        orientation: { revision, expectedParent },
        ...more,
      });

    await assert.rejects(select('ori_stale'), { code: 'orientation_conflict' });
    const untouched = await client.getCase(id);
    assert.deepEqual([untouched.status, types(untouched)], ['open', ['opened']]);

    const [first, second] = await Promise.all([select(null), select(null)]);
    assert.deepEqual(second, first);
    assert.equal(first.record.orientation.revision, revision);
    assert.equal((await findOrientationHead(lw.db, scope)).live, revision);
    assert.deepEqual(types(await client.getCase(id)), ['opened', 'selected']);
    await assert.rejects(select(null, { reason: 'Other.' }), { code: 'request_conflict' });
  });

  it("opens a regression as ready, with the owner's jobs alone", async () => {
    const { lw, agent, user, idleJob } = await idle();
    const [mine, theirs] = [await idleJob(), await idleJob('admin')];
    const regression = { agent, userId: user, release: 'rel_1', cause: 'Worse.', jobIds: [mine.id, theirs.id] };
    const open = () => lw.db.begin((sql) => openRegressionCase(sql, regression));

    const [first, row] = [await open(), await open()];

    assert.deepEqual([row.id, row.provenance, row.readiness, row.occurrences], [first.id, 'probation', 'ready', 1]);
    const { found, missing } = await resolveEvidence(lw.db, row);
    assert.deepEqual([found.map(({ ref }) => ref), missing], [[mine.id], []]);
  });

  it('serves a case to its owner alone, and refuses what is no decision', async () => {
    const { lw, agent, mender, token, report } = await idle();
    const id = await report('Odd');
    const { admin, member } = await served(lw);
    const owner = caller({ url: admin.url, token });
    const decide = async (who, body) => refusal(await who.post('/api/frontier/decisions', body));

    for (const other of [member, admin]) {
      assert.deepEqual(refusal(await other.get(`/api/cases/${id}`)), [404, 'unknown_case']);
      assert.deepEqual(await decide(other, { decision: 'abandon', case: id }), [404, 'unknown_case']);
      assert.deepEqual(await decide(other, { decision: 'quiet', agent }), [200, undefined]);
      for (const path of ['cases', 'frontier'])
        assert.deepEqual((await other.get(`/api/${path}?agent=${agent}`)).body.items, []);
    }
    for (const body of [
      { decision: 'resolve', case: id },
      { decision: 'quiet', agent, case: id },
      { decision: 'defer', case: id },
      { decision: 'defer', case: id, until: '2020-01-01T00:00:00Z' },
      { decision: 'defer', case: id, until: '9999-01-01T00:00:00Z' },
      { decision: 'select', case: 'a\0' },
    ])
      assert.deepEqual(await decide(owner, body), [400, 'invalid_request'], JSON.stringify(body));
    assert.deepEqual(await decide(owner, { decision: 'quiet', agent: 'nobody' }), [404, 'unknown_agent']);
    assert.deepEqual(await decide(owner, { decision: 'quiet', agent: mender }), [409, 'decision_refused']);
    assert.deepEqual(refusal(await owner.get('/api/cases/%00')), [404, 'unknown_case']);

    assert.deepEqual(states((await owner.get('/api/frontier')).body.items), [[id, 'open', 'ready']]);
    await decide(owner, { decision: 'select', case: id, reason: 'Now\0\ud800' });
    assert.equal((await owner.get(`/api/cases/${id}`)).body.history[1].reason, 'Now\0\ud800');
    assert.deepEqual((await owner.get('/api/cases?status=open')).body.items, []);
  });
});

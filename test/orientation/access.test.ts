import assert from 'node:assert/strict';
import { adoptOrientation, stageOrientation } from '../../store/orientation/orientation.js';
import { refusal, served } from '../kernel/http/helpers.js';
import { adoptionOf, idleAgent, orient } from './helpers.js';

const SECRET = 'for the owner only';
const PATH = '/api/orientations';

async function setUp() {
  const lw = await idleAgent();
  const { admin, member: owner, addMember } = await served(lw);
  return { lw, agent: lw.agent, admin, owner, other: await addMember() };
}

const list = (who, scope) => who.get(`${PATH}?${new URLSearchParams(scope).toString()}`);
const stage = (who, scope, text = 'x', more = {}) => who.post(PATH, { scope, text, ...more });
const adopt = (who, revision, more = {}) => who.post(`${PATH}/adopt`, adoptionOf(revision, more));

async function assertUnknown(who, revision) {
  const path = `${PATH}/${revision.id}`;
  for (const answer of [await who.get(path), await who.delete(path), await adopt(who, revision)])
    assert.deepEqual(refusal(answer), [404, 'unknown_orientation']);
}

describe('who may orient, over HTTP', () => {
  it("answers others about a job's scope as if there were no such job, admins included", async () => {
    const { agent, admin, owner, other } = await setUp();
    const scope = { kind: 'job', job: (await owner.post('/api/jobs', { agent })).body.id };
    const { body: revision } = await stage(owner, scope, SECRET);

    for (const who of [other, admin]) {
      const { body: absent } = await list(who, { kind: 'job', job: 'job_none' });
      for (const { body } of [await list(who, scope), await stage(who, scope)])
        assert.deepEqual(body.error, {
          code: 'unknown_job',
          message: absent.error.message.replace('job_none', scope.job),
        });
      await assertUnknown(who, revision);
    }
    assert.equal((await adopt(owner, revision)).status, 200);
  });

  it("lets an admin write to a user's scope without reading what the user or their job wrote", async () => {
    const { lw, agent, admin, owner, other } = await setUp();
    const scope = { kind: 'user', agent, user: owner.id } as const;
    const job = { id: (await owner.post('/api/jobs', { agent })).body.id, agent, userId: owner.id };
    const { body: early } = await stage(admin, scope, 'From the admin.');
    const own = await orient(lw.client.as(owner.id), scope, SECRET);
    const jobs = await lw.db.begin((sql) => stageOrientation(sql, { scope, text: SECRET }, { job }));

    const stale = await adopt(admin, early);
    assert.deepEqual(refusal(stale), [409, 'orientation_conflict']);
    assert.deepEqual(stale.body.error.details, { revision: early.id, expectedParent: null, head: own });
    await lw.db.begin((sql) => adoptOrientation(sql, adoptionOf(early, { expectedParent: own }), { job }));
    const { body: late } = await stage(admin, scope, 'Again.');
    assert.equal((await adopt(admin, late)).status, 200);

    const { body: seen } = await list(admin, scope);
    assert.deepEqual(
      seen.items.map(({ id }) => id),
      [late.id, early.id],
    );
    assert.doesNotMatch(JSON.stringify([seen, stale.body]), new RegExp(`${SECRET}|${job.id}`));
    assert.equal((await list(owner, scope)).body.items.length, 4);
    for (const revision of [{ id: own, parent: late.id }, jobs]) await assertUnknown(admin, revision);
    await assertUnknown(other, late);
    for (const user of [owner.id, 'nobody'])
      for (const ask of [list, stage])
        assert.deepEqual(refusal(await ask(other, { ...scope, user })), [403, 'forbidden']);
  });

  it("keeps a member's proposal for everyone from other members until an admin delivers it", async () => {
    const { agent, admin, owner, other } = await setUp();
    const scope = { kind: 'agent', agent };
    const { body: stored } = await stage(owner, scope, SECRET);
    await adopt(admin, stored, { delivery: 'stored_only' });
    const { body: proposal } = await stage(owner, scope, 'Be brief.', { sources: [SECRET] });

    assert.deepEqual(refusal(await adopt(owner, proposal)), [403, 'forbidden']);
    assert.deepEqual((await list(other, scope)).body.items, []);
    for (const revision of [stored, proposal]) await assertUnknown(other, revision);
    assert.equal((await adopt(admin, proposal)).status, 200);

    const { body: seen } = await list(other, scope);
    assert.deepEqual([seen.live, seen.items.map(({ text }) => text)], [proposal.id, ['Be brief.']]);
    assert.doesNotMatch(JSON.stringify(seen), new RegExp(`${SECRET}|${owner.id}`));
  });

  it('refuses a scope or an id that is not there', async () => {
    const { agent, admin } = await setUp();

    for (const [scope, code] of [
      [{ agent }, 'invalid_request'],
      [{ kind: 'agent', agent, user: 'admin' }, 'invalid_request'],
      [{ kind: 'job', job: '\0' }, 'invalid_request'],
      [{ kind: 'agent', agent: 'nobody' }, 'unknown_agent'],
      [{ kind: 'user', agent, user: 'nobody' }, 'unknown_user'],
    ])
      for (const ask of [list, stage]) assert.equal((await ask(admin, scope)).body.error.code, code);
    assert.deepEqual(refusal(await admin.get(`${PATH}/%00`)), [404, 'unknown_orientation']);
  });
});

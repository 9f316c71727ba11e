import assert from 'node:assert/strict';
import { ORIENTATION_LIMITS } from '../../core/orientation/orientation.js';
import { adoptOrientation, findOrientationHead, stageOrientation } from '../../store/orientation/orientation.js';
import { adoptionOf, idleAgent, newMember, orient } from './helpers.js';

async function setUp(info = {}) {
  const lw = await idleAgent(info);
  const ada = await newMember(lw);
  const scope = { kind: 'user', agent: lw.agent, user: ada.id } as const;
  const stage = (text: string, more = {}) => ada.stageOrientation({ scope, text, ...more });
  return { lw, ada, scope, stage, head: () => findOrientationHead(lw.db, scope) };
}

describe('adopting orientation', () => {
  it('stages a revision as it came, stamps its author, and changes nothing else', async () => {
    const { ada, stage, head } = await setUp();
    const [text, sources] = ['a\0\ud800', ['\0\udc00']];

    const staged = await ada.getOrientation((await stage(text, { sources })).id);

    assert.deepEqual([staged.text, staged.sources, staged.adoption], [text, sources, null]);
    assert.deepEqual([staged.author, staged.placement], [{ user: ada.id, jobId: null }, 'after_instructions']);
    assert.deepEqual(await head(), { head: null, live: null });
    for (const more of [{ author: { user: 'admin' } }, { text: 'x'.repeat(8001) }, { sources: Array(21).fill('s') }])
      await assert.rejects(stage('x', more), { code: 'invalid_request' });
    await assert.rejects(stage('x', { parent: staged.id }), { code: 'unknown_orientation' });
  });

  it('F5: gives a retried adoption its first receipt, at the same moment and after later adoptions', async () => {
    const { ada, scope, stage, head } = await setUp();
    const adoption = adoptionOf(await stage('One.'));

    const [first, ...others] = await Promise.all(Array.from({ length: 6 }, () => ada.adoptOrientation(adoption)));
    const later = await orient(ada, scope, 'Two.');

    assert.deepEqual([...others, await ada.adoptOrientation(adoption)], Array(6).fill(first));
    assert.deepEqual([first.position, first.parent, first.actor], [1, null, { user: ada.id, jobId: null }]);
    assert.deepEqual(await head(), { head: later, live: later });
    for (const change of [{ delivery: 'stored_only' }, { expectedParent: later }, { revision: later }])
      await assert.rejects(ada.adoptOrientation({ ...adoption, ...change }), { code: 'request_conflict' });
  });

  it("keeps one actor's operation ids apart from another's", async () => {
    const { lw, ada, stage } = await setUp();
    const own = await lw.client.stageOrientation({ scope: { kind: 'user', agent: lw.agent }, text: 'Mine.' });

    await ada.adoptOrientation(adoptionOf(await stage('One.'), { operationId: lw.name }));

    assert.equal((await lw.client.adoptOrientation(adoptionOf(own, { operationId: lw.name }))).revision, own.id);
  });

  it('lets one of several rivals win, and names both revisions to the others', async () => {
    const { ada, scope, stage } = await setUp();
    const base = await orient(ada, scope, 'Base.');
    const rivals = await Promise.all(['a', 'b', 'c', 'd'].map((text) => stage(text)));

    const results = await Promise.allSettled(rivals.map((rival) => ada.adoptOrientation(adoptionOf(rival))));

    const [won, ...alsoWon] = results.filter((each) => each.status === 'fulfilled').map(({ value }) => value.revision);
    assert.deepEqual(alsoWon, []);
    const lost = results.filter((each) => each.status === 'rejected').map(({ reason }) => reason);
    for (const { code, message, details } of lost) {
      assert.deepEqual([code, details.expectedParent, details.head], ['orientation_conflict', base, won]);
      assert.match(message, new RegExp(`${won}.*${base}`));
    }
    const again = await ada.adoptOrientation(adoptionOf({ id: lost[0].details.revision, parent: won }));
    assert.deepEqual([again.parent, again.position], [won, 3]);
    await assert.rejects(ada.adoptOrientation(adoptionOf({ id: won, parent: again.revision })), {
      code: 'already_exists',
    });
  });

  it('moves only the head when stored only, and withdraws with empty text', async () => {
    const { ada, scope, head } = await setUp();
    const live = await orient(ada, scope, 'One.');

    const stored = await orient(ada, scope, '', { delivery: 'stored_only' });
    assert.deepEqual(await head(), { head: stored, live });
    const withdrawal = await orient(ada, scope, '');
    assert.deepEqual(await head(), { head: withdrawal, live: null });

    const page = await ada.listOrientations({ ...scope, limit: 2 });
    const rest = await ada.listOrientations({ ...scope, cursor: page.next });
    assert.deepEqual(
      [...page.items, ...rest.items].map(({ id, adoption }) => [id, adoption.parent]),
      [
        [withdrawal, stored],
        [stored, live],
        [live, null],
      ],
    );
  });

  it('refuses a scope that no model would be sent, unless it is stored only', async () => {
    const refuses = async (client, scope, message: RegExp) => {
      const adoption = adoptionOf(await client.stageOrientation({ scope, text: 'x' }));
      await assert.rejects(client.adoptOrientation(adoption), { code: 'undeliverable', message });
      assert.equal((await client.adoptOrientation({ ...adoption, delivery: 'stored_only' })).position, 1);
    };
    const jobOf = async ({ lw, ada }) => ({ kind: 'job', job: (await ada.startJob({ agent: lw.agent })).id });

    const playbook = await setUp({ kind: 'playbook' });
    await refuses(playbook.ada, playbook.scope, /is a playbook/);
    await refuses(playbook.ada, await jobOf(playbook), /is an investigation/);
    const modelless = await setUp({ model: null });
    await refuses(modelless.lw.client, { kind: 'agent', agent: modelless.lw.agent }, /has no model/);
    await refuses(modelless.ada, await jobOf(modelless), /has no model/);
    const usual = await setUp();
    const ending = await jobOf(usual);
    await usual.lw
      .db`update longwatch.jobs set ending = '{"status":"cancelled","error":null}' where id = ${ending.job}`;
    await refuses(usual.ada, ending, /is ending/);
  });

  it("lets a job orient itself and its own user's scope, inside a transaction that may still roll back", async () => {
    const lw = await idleAgent();
    const { agent } = lw;
    const [own, other] = await Promise.all([lw.client.startJob({ agent }), lw.client.startJob({ agent })]);
    const actor = { job: { id: own.id, agent, userId: 'admin' } };
    const set = async (sql, scope) =>
      adoptOrientation(sql, adoptionOf(await stageOrientation(sql, { scope, text: 'x' }, actor)), actor);
    const mine = { kind: 'user', agent, user: 'admin' } as const;

    await assert.rejects(
      lw.db.begin((sql) => set(sql, mine).then(() => Promise.reject(new Error('undone')))),
      /undone/,
    );
    assert.deepEqual((await lw.client.listOrientations(mine)).items, []);

    for (const scope of [mine, { kind: 'job', job: own.id }])
      assert.deepEqual((await lw.db.begin((sql) => set(sql, scope))).actor, {
        user: 'admin',
        jobId: own.id,
        byAgent: true,
      });
    const beyond = [
      { kind: 'agent', agent },
      { kind: 'job', job: other.id },
      { ...mine, agent: 'desk' },
      { ...mine, user: 'ada' },
    ];
    for (const scope of beyond)
      await assert.rejects(
        lw.db.begin((sql) => set(sql, scope)),
        { code: 'forbidden' },
      );
    const shared = await lw.client.stageOrientation({ scope: beyond[0], text: 'x' });
    await assert.rejects(
      lw.db.begin((sql) => adoptOrientation(sql, adoptionOf(shared), actor)),
      { code: 'forbidden' },
    );
  });

  it('limits what a user has staged, and makes room when one is adopted or discarded', async () => {
    const { ada, stage } = await setUp();
    const [adopted, discarded] = [await stage('a'), await stage('b')];

    const results = await Promise.allSettled(
      Array.from({ length: ORIENTATION_LIMITS.stagedPerUser }, () => stage('x')),
    );
    assert.deepEqual(
      results.flatMap((each) => each.reason?.code ?? []),
      ['limit_reached', 'limit_reached'],
    );

    await ada.adoptOrientation(adoptionOf(adopted));
    await ada.discardOrientation(discarded.id);
    await Promise.all([stage('c'), stage('d')]);
    await assert.rejects(ada.discardOrientation(adopted.id), { code: 'invalid_request' });
    await assert.rejects(ada.getOrientation(discarded.id), { code: 'unknown_orientation' });
  });
});

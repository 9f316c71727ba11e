import assert from 'node:assert/strict';
import { memoryLint } from '../../agents/index.js';
import { scriptedModel } from '../../testing/index.js';
import { emptyDatabase } from '../passes/helpers.js';
import { afterTest } from '../support/cleanup.js';
import { installation } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { brief, clearSharedNotes, writer } from './helpers.js';

const OFFICES = { index: '[[a]] [[b]]\n[[gone]]', a: 'The office is in Oslo.', b: 'The office is in Rome.' };
const CLASH = { kind: 'contradiction', path: 'a', line: 1, other: { path: 'b', line: 1 }, reason: 'Two cities.' };

async function emptyInstallation() {
  const lw = await installation();
  await emptyDatabase(lw.db);
  afterTest(clearSharedNotes);
  return lw;
}

const findingsOf = async (user, query = {}) => brief((await user.listNoteFindings(query)).items);
const checked = (user, query = {}) => until(async () => (await user.getNoteLint(query)).lastCheck);

describe('the findings in notes as they are now (scripted model)', () => {
  it('drops a finding as soon as it is mended or its note is deleted, and follows a line that moves', async () => {
    const lw = await emptyInstallation();
    const user = await writer(OFFICES);
    assert.deepEqual([(await user.getNoteLint()).agent, await findingsOf(user)], [null, []]);
    const model = scriptedModel([JSON.stringify({ findings: [CLASH] })]);
    await lw.work({ agents: { tidy: { ...memoryLint({ model }), description: 'Our own words.' } } });
    assert.equal((await checked(user)).isCurrent, true);
    assert.deepEqual(await findingsOf(user), ['a.md:1 contradiction', 'index.md:2 dead_index_entry']);
    assert.deepEqual(await user.countNoteFindings({ paths: ['A', 'b', 'index'] }), { counts: [1, 0, 1] });
    const { next } = await user.listNoteFindings({ limit: 1 });
    assert.deepEqual(await findingsOf(user, { cursor: next }), await findingsOf(user, { path: 'Index' }));

    await user.writeNote({ path: 'gone', text: 'Back.' });
    await user.writeNote({ path: 'a', text: `# Offices\n${OFFICES.a}` });
    assert.deepEqual(await findingsOf(user), ['a.md:2 contradiction']);
    assert.equal((await checked(user)).isCurrent, false);
    await user.deleteNote({ path: 'b' });
    assert.deepEqual(await findingsOf(user), ['index.md:1 dead_index_entry']);

    for (const path of ['a', 'gone', 'index']) await user.deleteNote({ path });
    assert.deepEqual([(await user.getNoteLint()).findings, await findingsOf(user)], [0, []]);
  });

  it('lists what needs no model though the model fails, and says why until a check completes', async () => {
    const lw = await emptyInstallation();
    const user = await writer(OFFICES);
    let reply: string | undefined;
    await lw.work({
      agents: { lint: memoryLint({ model: scriptedModel(() => reply), passes: { retryDelay: '1h' } }) },
    });
    await until(async () => (await user.getNoteLint()).laterCheck?.status === 'failed');

    const { laterCheck, lastCheck } = await user.getNoteLint();
    assert.deepEqual([laterCheck.errorCode, lastCheck], ['model_rejected', null]);
    assert.deepEqual(await findingsOf(user), ['index.md:2 dead_index_entry']);

    reply = '{ "findings": [] }';
    await user.triggerAgent('lint');
    await checked(user);
    assert.equal((await user.getNoteLint()).laterCheck, null);
  });

  it("shows every admin the shared notes' findings, and nobody another user's", async () => {
    const lw = await emptyInstallation();
    const member = await writer({ diary: '[[secret]]' });
    await lw.client.createUser({ id: 'second', role: 'admin' });
    const second = lw.client.as('second');
    const scope = 'shared';
    await lw.client.writeNote({ path: 'own', text: '[[private]]' });
    await lw.client.writeNote({ scope, path: 'index', text: 'A private matter.\n[[gone]]' });
    const model = scriptedModel([JSON.stringify({ findings: [{ kind: 'personal_matter', path: 'index', line: 1 }] })]);
    await lw.work({ agents: { lint: memoryLint(), shared: memoryLint({ scope, model }) } });

    assert.equal((await checked(second, { scope })).jobId, null);
    assert.match((await checked(lw.client, { scope })).jobId, /^job_/);
    assert.deepEqual(await findingsOf(second, { scope }), [
      'index.md:1 personal_matter',
      'index.md:2 dead_index_entry',
    ]);
    assert.deepEqual(await findingsOf(member), ['diary.md orphan', 'diary.md:1 dead_link']);
    assert.deepEqual(await findingsOf(second), []);
    await assert.rejects(member.listNoteFindings({ scope }), { code: 'forbidden' });
  });

  it('checks at most 100,000 links, says how many notes that leaves out, and still follows their links', async () => {
    const lw = await emptyInstallation();
    await lw.work({ agents: { lint: memoryLint() } }).then((worker) => worker.stop());
    const links = Array.from({ length: 5000 }, (_, n) => `[[x${n}]]`).join(' ');
    const full = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`full${n}`, `${n} ${links}`]));
    const user = await writer({ ...full, last: '[[target#There]] [[gone]]', target: '# There' });

    const { findings, unchecked } = await user.getNoteLint();
    assert.deepEqual([findings, unchecked], [100_000, 1]);
    assert.deepEqual(
      (await user.listNoteLinks({ path: 'last' })).items.map(({ kind }) => kind),
      ['note', 'dead_link'],
    );
  });

  it("shows a new user nothing of a deleted user's, whose id they have", async () => {
    const lw = await emptyInstallation();
    await lw.work({ agents: { lint: memoryLint() } });
    for (const path of ['first.md', 'second.md']) {
      await lw.client.createUser({ id: 'reused' });
      await lw.client.as('reused').writeNote({ path, text: '' });
      assert.deepEqual(await findingsOf(lw.client.as('reused')), [`${path} orphan`]);
      await lw.client.deleteUser('reused');
    }
  });
});

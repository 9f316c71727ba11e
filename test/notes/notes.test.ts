import assert from 'node:assert/strict';
import fc from 'fast-check';
import { cleanText } from '../../core/kernel/base/text.js';
import { NOTE_LIMITS } from '../../core/notes/notes.js';
import { refusal, served } from '../kernel/http/helpers.js';
import { afterTest } from '../support/cleanup.js';
import { installation } from '../support/longwatch.js';
import { clearSharedNotes, toFiles, writer } from './helpers.js';

const paths = ({ items }) => items.map(({ path }) => path);
const anyText = fc.string({
  unit: fc.oneof(
    fc.string({ unit: 'binary', maxLength: 1 }),
    fc.constantFrom(..."\0\r\n '\\:*&|!()é字%_".split(''), '\ud800'),
  ),
  maxLength: 40,
});

describe('notes', () => {
  it('finds a path in any letter case and Unicode form, with or without .md', async () => {
    const ada = await writer({ 'Café/Preferences.MD': 'Tea.' });

    for (const path of ['café/preferences', 'CAFE\u0301/PREFERENCES.md', './Café//Preferences.md'])
      assert.equal((await ada.reader.read(path)).text, 'Tea.');
    assert.equal((await ada.writeNote({ path: 'café/preferences', text: 'Coffee.' })).path, 'Café/Preferences.md');
    assert.equal(await ada.reader.read('../\0'), undefined);
  });

  it('refuses a path that could not be a file in a folder', async () => {
    const ada = await writer();
    for (const path of ['', '../a', 'a/../b', '.git/a', 'a\\b', 'a\0', '\ud800', 'a.md/b', 'é'.repeat(130)])
      await assert.rejects(ada.writeNote({ path, text: '' }), { code: 'invalid_request' }, path);
  });

  it('keeps every version and its author, through a deletion and a restore', async () => {
    const ada = await writer({ plan: 'One.' });
    await ada.writeNote({ path: 'plan', text: 'Two.' });
    await ada.writeNote({ path: 'plan', text: 'Two.' });
    await ada.deleteNote({ path: 'plan' });

    await assert.rejects(ada.readNote({ path: 'plan' }), { code: 'unknown_note' });
    await assert.rejects(ada.restoreNote({ path: 'plan', version: 3 }), { code: 'unknown_note' });
    assert.deepEqual([paths(await ada.listNotes()), paths(await ada.listNotes({ deleted: true }))], [[], ['plan.md']]);
    await ada.restoreNote({ path: 'plan', version: 1, expectedVersion: 0 });

    assert.equal((await ada.readNote({ path: 'plan' })).text, 'One.');
    const first = await ada.listNoteVersions({ path: 'plan', limit: 3 });
    const all = [...first.items, ...(await ada.listNoteVersions({ path: 'plan', cursor: first.next })).items];
    assert.deepEqual(
      all.map(({ version, deleted }) => (deleted ? -version : version)),
      [4, -3, 2, 1],
    );
    assert.deepEqual(all[0].author, { user: ada.id, agent: null, jobId: null });
  });

  it('erases the history of a purged note, and uses none of its version numbers again', async () => {
    const ada = await writer({ plan: 'A secret.' });
    await ada.deleteNote({ path: 'plan', purge: true });

    await assert.rejects(ada.readNote({ path: 'plan', version: 1 }), { code: 'unknown_note' });
    assert.equal((await ada.writeNote({ path: 'plan', text: 'New.' })).version, 3);
  });

  it('lets one of several writers who expect the same version through', async () => {
    const ada = await writer();
    for (const expectedVersion of [0, 1]) {
      const writes = [1, 2, 3, 4].map((n) =>
        ada.writeNote({ path: 'a', text: `${expectedVersion}${n}`, expectedVersion }),
      );
      const outcomes = await Promise.all(
        writes.map((write) =>
          write.then(
            () => 'ok',
            ({ code }) => code,
          ),
        ),
      );
      assert.equal(outcomes.filter((outcome) => outcome === 'ok').length, 1);
      assert.equal(outcomes.filter((outcome) => outcome === 'version_conflict').length, 3);
    }
    await assert.rejects(ada.deleteNote({ path: 'a', expectedVersion: 1 }), { code: 'version_conflict' });
  });

  it('lists by path, in pages and by folder', async () => {
    const ada = await writer({ 'b/2': '', 'B/1': '', a: '', 'b%': '', bb: '' });
    const first = await ada.listNotes({ limit: 3 });

    assert.deepEqual(paths(first), ['a.md', 'b%.md', 'B/1.md']);
    assert.deepEqual(paths(await ada.listNotes({ cursor: first.next })), ['b/2.md', 'bb.md']);
    assert.deepEqual(paths(await ada.listNotes({ folder: 'b/' })), ['B/1.md', 'b/2.md']);
  });

  it('imports all or nothing, and again without new versions', async () => {
    const ada = await writer({ a: 'One.\n', b: 'Two.\n' });
    const importing = (notes) => ada.importNotes({ notes: toFiles(notes) });

    await assert.rejects(importing({ a: 'New.', big: 'é'.repeat(NOTE_LIMITS.noteBytes / 2 + 1) }), /"big.md" is over/);
    await assert.rejects(importing({ a: 'New.', c: '', 'C.md': '' }), /"c.md" and "C.md" would be one note/);
    const before = await ada.reader.status();
    assert.deepEqual(await importing({ A: '\ufeffOne.\r\n' }), { created: 0, updated: 0, unchanged: 1 });
    assert.deepEqual(await ada.reader.status(), before);
    assert.deepEqual(await importing({ b: 'New.', c: '' }), { created: 1, updated: 1, unchanged: 0 });
  });

  it('holds to its limits, and changes nothing at one', async () => {
    const limits = { ...NOTE_LIMITS };
    afterTest(() => Object.assign(NOTE_LIMITS, limits));
    Object.assign(NOTE_LIMITS, { scopeNotes: 3, scopeBytes: 10, versions: 2, scopeDeletedNotes: 1 });
    const ada = await writer({ a: '1', b: '1' });

    await assert.rejects(ada.importNotes({ notes: toFiles({ c: '', d: '' }) }), { code: 'limit_reached' });
    await assert.rejects(ada.writeNote({ path: 'a', text: '1234567890' }), { code: 'limit_reached' });
    assert.deepEqual(
      (await ada.exportNotes()).items.map(({ text }) => text),
      ['1', '1'],
    );
    for (const text of ['2', '3']) await ada.writeNote({ path: 'a', text });
    assert.deepEqual(
      (await ada.listNoteVersions({ path: 'a' })).items.map(({ version }) => version),
      [3, 2],
    );
    for (const path of ['b', 'a']) await ada.deleteNote({ path });
    assert.deepEqual(paths(await ada.listNotes({ deleted: true })), ['a.md']);
  });

  it('serves private notes to their user alone, and lets only admins change shared ones', async () => {
    afterTest(clearSharedNotes);
    const { admin, member, addMember } = await served(await installation());
    const put = (who, body) => who.send('PUT', '/api/notes/content', { body: JSON.stringify(body) });
    const shared = { path: 'team', scope: 'shared' };
    await put(member, { path: 'diary', text: 'Quokkas.' });
    await put(admin, { ...shared, text: 'Quokkas too.' });

    for (const other of [admin, await addMember()]) {
      for (const route of ['content?path=diary', 'content?path=diary&version=1', 'history?path=diary'])
        assert.deepEqual(refusal(await other.get(`/api/notes/${route}`)), [404, 'unknown_note']);
      for (const route of ['', '/export'])
        assert.ok(!paths((await other.get(`/api/notes${route}`)).body).includes('diary.md'));
      assert.deepEqual(paths((await other.get('/api/notes/search?query=quokkas')).body), ['team.md']);
    }
    for (const refused of [
      await put(member, { ...shared, text: '' }),
      await member.delete('/api/notes/content?path=team&scope=shared'),
      await member.post('/api/notes/restore', { ...shared, version: 1 }),
      await member.post('/api/notes/import', { scope: 'shared', notes: [] }),
    ])
      assert.deepEqual(refusal(refused), [403, 'forbidden']);
    assert.equal((await member.get('/api/notes/content?path=team&scope=shared')).body.text, 'Quokkas too.');
    assert.equal((await member.get('/api/notes/history?path=diary&cursor=99999999999')).status, 200);
    assert.equal((await member.delete('/api/notes/content?path=diary&expectedVersion=2')).status, 409);
    assert.equal((await member.delete('/api/notes/content?path=diary&purge=false')).body.deleted, true);
    assert.equal((await member.post('/api/notes/restore', { path: 'diary', version: 1 })).body.version, 3);
    assert.equal((await member.get('/api/openapi.json')).status, 200);
  });
});

describe('searching notes', () => {
  const searcher = async (notes) => {
    const ada = await writer(notes);
    return { ada, find: async (query: string) => paths(await ada.searchNotes({ query, scope: 'private' })) };
  };

  it('ignores case and accents, and finds the start of a word', async () => {
    const { find } = await searcher({ a: 'Le CAFÉ, Straße, Łódź', b: 'Привет, 我们在东京开会', c: 'Refunds' });

    for (const query of ['cafe', 'Cafe\u0301', 'strasse', 'lodz']) assert.deepEqual(await find(query), ['a.md']);
    for (const query of ['ПРИВЕТ', '东京']) assert.deepEqual(await find(query), ['b.md']);
    assert.deepEqual([await find('refund'), await find('re'), await find('?!')], [['c.md'], [], []]);
  });

  it('ranks all the words first, then rare ones, and a path over a heading over the text', async () => {
    const { find } = await searcher({
      a: 'the budget',
      b: '# Budget',
      'c/budget': 'sums',
      d: 'the',
      e: 'the',
      z: 'llama',
    });

    assert.deepEqual(await find('budget'), ['c/budget.md', 'b.md', 'a.md']);
    assert.equal((await find('the budget'))[0], 'a.md');
    assert.equal((await find('the llama'))[0], 'z.md');
  });

  it('shows the passage with the most of the words, and forgets replaced and deleted text', async () => {
    const filler = 'Nothing much here.\n'.repeat(50);
    const { ada, find } = await searcher({ a: `Zoë.\n${filler}Zoë owns\nbilling.\n${filler}`, b: 'Billing.' });

    const [{ snippet }] = (await ada.searchNotes({ query: 'zoe billing' })).items;
    assert.match(snippet, /^….{20,60}Zoë owns billing\..{100,160}…$/);
    await ada.writeNote({ path: 'a', text: 'Gone.' });
    await ada.deleteNote({ path: 'b' });
    assert.deepEqual(await find('zoe billing b'), []);
  });

  it('finds the last word of a note of the largest size, in which no two are alike', async () => {
    const words = Array.from({ length: 52_000 }, (_, n) => (n + 50_000).toString(36));
    const { find } = await searcher({ a: `${words.join(' ')} finally` });
    assert.deepEqual(await find('finally'), ['a.md']);
  });

  it('stores any text, and takes any query', async () => {
    const { ada, find } = await searcher({});
    const holds = async (text: string) => {
      await ada.writeNote({ path: 'a', text: `${text} anchor` });
      assert.equal((await ada.readNote({ path: 'a' })).text, cleanText(`${text} anchor`));
      assert.deepEqual(await find(`anchor ${text}`), ['a.md']);
    };
    await fc.assert(fc.asyncProperty(anyText, holds), { seed: 7, numRuns: 40 });
  });
});

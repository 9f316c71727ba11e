import assert from 'node:assert/strict';
import { writeFolder } from '../../../cli/kernel/base/write-folder.js';
import { readFolder } from '../../../cli/notes/read-folder.js';
import { treeOf } from '../../../console/notes/tree.js';
import { brief, linter, writer } from '../../notes/helpers.js';
import { tempFolder } from '../../support/cleanup.js';
import { corpusPath, needsCorpus } from './corpus.js';

/** Model-labelled: each was checked against the files, and a separate line-by-line scan for links found no others. */
const FINDINGS = [
  'recipes/generate-material-for-mkdocs-site.md:35 dead_anchor',
  'recipes/generate-material-for-mkdocs-site.md:39 dead_anchor',
  'recipes/predefined-user-snippets.md orphan',
  'recipes/take-notes-from-mobile-phone.md orphan',
  'tools/cli/search.md:11 dead_link',
];

async function imported() {
  const { notes, skipped } = await readFolder(corpusPath('notes'));
  const user = await writer();
  assert.deepEqual(await user.importNotes({ notes }), { created: 75, updated: 0, unchanged: 0 });
  assert.deepEqual(skipped, [{ path: 'LICENSE', why: 'not Markdown' }]);
  return { user, notes };
}

describe("Foam's user guide as notes (scripted model)", () => {
  before(needsCorpus);

  it('has five faults, and none in its many examples of links', async () => {
    const lint = Object.assign(linter((await imported()).user), { hasModel: false });
    const { findings, notifications } = await lint.pass();

    assert.deepEqual([brief(findings), notifications.length, await lint.hasWork()], [FINDINGS, 1, false]);
  });

  it('can be formatted, and has the same three broken links for a reader as for the lint', async () => {
    const { user, notes } = await imported();
    const broken: string[] = [];
    for (const { path, text } of notes) {
      assert.equal(typeof treeOf(text), 'object', path);
      for (const { kind } of (await user.listNoteLinks({ path })).items)
        if (kind.startsWith('dead') || kind === 'ambiguous_link') broken.push(`${path} ${kind}`);
    }

    assert.deepEqual(
      broken,
      FINDINGS.filter((finding) => finding.includes(' dead_')).map((finding) => finding.replace(/:\d+/, '')),
    );
  });

  it('is read by the model in five passes at most, each note once', async () => {
    const { user, notes } = await imported();
    const lint = linter(user);

    let reviewed = '';
    for (let passes = 1; await lint.hasWork(); passes++) {
      assert.ok(passes <= 5);
      reviewed += (await lint.pass()).text.split('These are only to compare them with.')[0];
    }

    for (const { path, text } of notes.filter((note) => note.text.length < 6000))
      assert.equal(reviewed.split(`Note "${path}"\n`).length, 2, `${path}, of ${text.length} characters`);
  });

  it('is searched, exported and imported again unchanged', async () => {
    const { user, notes } = await imported();
    const best = async (query: string) => (await user.searchNotes({ query })).items[0].path;
    const folder = tempFolder();

    assert.equal(await best('publish, Vercel?'), 'publishing/publish-to-vercel.md');
    assert.equal(await best('KATEX'), 'publishing/math-support-with-katex.md');
    await writeFolder(folder, (await user.exportNotes({ limit: 200 })).items);
    assert.deepEqual((await readFolder(folder)).notes, notes);
    assert.deepEqual(await user.importNotes({ notes }), { created: 0, updated: 0, unchanged: 75 });
  });
});

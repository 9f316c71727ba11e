import assert from 'node:assert/strict';
import { checkNotes } from '../../agents/lint/checks.js';
import { outlineOf } from '../../core/notes/outline.js';
import { brief, toFiles } from './helpers.js';

const findings = async (notes: Record<string, string>) => brief(await checkNotes(toFiles(notes).map(outlineOf)));

describe('the lint on an Obsidian vault', () => {
  it('takes a link to any kind of attachment for no dead note', async () => {
    const files =
      'Books.base#By author,Sketch.excalidraw,a.epub,b.flac,c.3gp,d.7z,IMG_1.HEIC,src/run.py,main.js,a.pdf#page=2,scan.Pdf,a.gltf,a.ipynb';
    const links = files.split(',').map((file) => `![[${file}]] [[${file}|label]] [label](${encodeURI(file)})`);

    assert.deepEqual(await findings({ 'index.md': links.join('\n') }), []);
  });

  it('takes an embed or a Markdown link for an attachment, however long its extension', async () => {
    assert.deepEqual(await findings({ 'index.md': '![[Talk.keynote]] [slides](Talk.keynote) [scan](a.Pdf)' }), []);
  });

  it('still finds a dead note whose name has a dot', async () => {
    const names = [
      'Release 1.2',
      'Dr. Who',
      'St.Louis',
      '2031.06.30',
      'Node.js',
      'gone.md',
      'proj.ideas',
      'a.b.design',
    ];
    for (const name of names)
      assert.deepEqual(await findings({ 'index.md': `[[${name}]]` }), ['index.md:1 dead_index_entry'], name);
  });

  for (const [link, path] of [
    ['[the plan](Garden%20Plan.md)', 'Projects/Garden Plan.md'],
    ['[the plan](<garden plan#Beds>)', 'Projects/Garden Plan.md'],
    ['[the plan](Projects/Garden%20Plan.md)', 'Projects/Garden Plan.md'],
    ['[the plan](2031/Plan.md)', 'Projects/2031/Plan.md'],
    ['[the plan](Plan.md)', 'Plan.md'],
    ['![](Garden%20Plan.md#Beds)', 'Projects/Garden Plan.md'],
    ['[why](Why%20now?.md)', 'Projects/Why now?.md'],
    ['[node](Node.js)', 'Topics/Node.js.md'],
    ['![[Sketch.excalidraw]]', 'Drawings/Sketch.excalidraw.md'],
  ])
    it(`follows ${link} to ${path}`, async () => {
      assert.deepEqual(await findings({ 'index.md': '[[Monday]]', 'Daily/Monday.md': link, [path]: '# Beds' }), []);
    });

  it('does not look elsewhere for a path that says where it starts, or for the end of a name', async () => {
    for (const target of ['./Plan.md', '../Plan.md', '/Plan.md', 'jects/Plan.md'])
      assert.deepEqual(
        await findings({ 'index.md': '[[a]] [[Plan]]', 'Daily/a.md': `[x](${target})`, 'Projects/Plan.md': '' }),
        ['Daily/a.md:1 dead_link'],
      );
  });

  it("prefers the note in or below the linking note's folder, and otherwise calls the link ambiguous", async () => {
    const notes = {
      'index.md': '[[a/start]] [[b/start]] [[c/start]]',
      'a/start.md': '[[Plan#A]]',
      'a/Plan.md': '# A',
      'b/start.md': '[[Plan#B]] [x](Plan.md#B)',
      'b/deep/Plan.md': '# B',
      'c/start.md': '[x](Plan.md)',
    };

    assert.deepEqual(await findings(notes), ['c/start.md:1 ambiguous_link']);
  });

  it('reports front matter that is not valid YAML once, and still reads its aliases and links', async () => {
    const frontMatter = [
      'title: Dune: Part Two',
      'aliases:',
      '  - Sequel',
      'cast: [[Paul]], [[Gone]]',
      'up: "[[Films]]"',
    ];
    const notes = {
      'index.md': '[[Sequel]] [[Dune: Part Two]]',
      'dune.md': `---\n${frontMatter.join('\n')}\n---\nA film.`,
      'Paul.md': '',
      'Films.md': '',
    };

    assert.deepEqual(await findings(notes), ['dune.md:5 dead_link', 'dune.md:2 bad_front_matter']);
  });
});

import assert from 'node:assert/strict';
import { treeOf, type Node } from '../../console/notes/tree.js';
import { linkKey, urlLink, wikiLink } from '../../core/notes/markdown.js';
import { NOTE_LIMITS } from '../../core/notes/notes.js';
import { hasAnchor, outlineOf } from '../../core/notes/outline.js';
import { toFiles, writer } from './helpers.js';

async function linksOf(user, path: string, more = {}) {
  const { items } = await user.listNoteLinks({ path, ...more });
  return items.map(({ target, kind, paths, name }) => `${target}: ${kind} ${name ?? paths.join(' ')}`.trim());
}

describe("where a note's links lead", () => {
  it('finds each heading of a note and no other, and reads its first 50 aliases', () => {
    const keys = Array.from({ length: 60 }, (_, n) => `h${n * 7}`);
    for (let count = 0; count <= keys.length; count++) {
      const text = ['#', ...keys.slice(0, count).map((key) => `# ${key}`)].slice(count % 2).join('\n');
      const outline = outlineOf({ path: 'a.md', text });
      assert.deepEqual(
        ['a', ...keys, 'z'].filter((key) => hasAnchor(outline, key)),
        keys.slice(0, count),
      );
    }
    assert.deepEqual(outlineOf({ path: 'a.md', text: `---\naliases: ${keys.join()}\n---` }).aliases, keys.slice(0, 50));
  });

  it('names the note, the attachment, or the path that would mend a dead link', async () => {
    const user = await writer({
      'daily/monday': [
        '[[bistro|lunch]] ![[Café#Menu]] [[Café#Wine]] [up](../places/Caf%C3%A9.md) [[todo]]',
        '[[Budget]] [next](tuesday.md) [out](../../out.md) ![[plan.pdf]] [all](../places/) <https://example.com>',
      ].join('\n'),
      'places/Café': '---\naliases: [Bistro]\n---\n# Menu',
      'a/todo': '',
      'b/todo': '',
    });

    assert.deepEqual(await linksOf(user, 'daily/monday'), [
      'bistro: note places/Café.md',
      'Café#Menu: note places/Café.md',
      'Café#Wine: dead_anchor places/Café.md',
      '../places/Caf%C3%A9.md: note places/Café.md',
      'todo: ambiguous_link a/todo.md b/todo.md',
      'Budget: dead_link Budget.md',
      'tuesday.md: dead_link daily/tuesday.md',
      '../../out.md: dead_link',
      'plan.pdf: attachment plan.pdf',
      '../places/: folder ../places/',
      'https://example.com: web https://example.com',
    ]);
  });

  it("follows changes to other notes, reads an earlier version, and looks in nobody else's notes", async () => {
    await writer({ b: 'Theirs.' });
    const user = await writer({ a: '[[b]]' });
    assert.deepEqual(await linksOf(user, 'a'), ['b: dead_link b.md']);
    await user.writeNote({ path: 'c', text: '---\ntitle: B\n---' });
    assert.deepEqual(await linksOf(user, 'a'), ['b: note c.md']);

    await user.deleteNote({ path: 'c' });
    await user.writeNote({ path: 'a', text: 'None.' });
    assert.deepEqual([await linksOf(user, 'a'), await linksOf(user, 'a', { version: 1 })], [[], ['b: dead_link b.md']]);
  });

  it('resolves an index of as many notes as a scope holds', async () => {
    const names = Array.from({ length: NOTE_LIMITS.scopeNotes - 1 }, (_, n) => `n${n}`);
    const user = await writer({ index: names.map((name) => `[[${name}]]`).join('\n') });
    await user.importNotes({ notes: toFiles(Object.fromEntries(names.map((name) => [`all/${name}`, name]))) });

    assert.deepEqual(
      await linksOf(user, 'index'),
      names.map((name) => `${name}: note all/${name}.md`),
    );
  });
});

describe('a note as the console formats it', () => {
  const flatten = (nodes: Node[]) => nodes.flatMap(({ token, children }) => [token, ...flatten(children)]);
  const full = (piece: string) => piece.repeat(Math.floor(NOTE_LIMITS.noteBytes / piece.length));

  it('has the links that the lint reads, in tables and footnotes too, and leaves code as it is', () => {
    const code = '[^1]: [[x|y]]\n';
    const text = `| a | b |\n|-|-|\n| [[one|1]] | [[two\\|2]] |\n\n[^1]: [[three]] [4][r]\n\n[r]: four.md\n\n~~~\n${code}~~~`;
    const { nodes, env } = treeOf(text);
    const tokens = flatten(nodes);
    const shown = tokens.flatMap((token) =>
      token.type === 'wiki_link'
        ? [wikiLink(token.content, env)]
        : token.tag === 'a'
          ? [urlLink(token.attrGet('href'))]
          : [],
    );

    assert.deepEqual(shown.map(linkKey), outlineOf({ path: 'a.md', text }).links.map(linkKey));
    assert.deepEqual(
      shown.map(({ target }) => target),
      ['one', 'two', 'three', 'four.md'],
    );
    assert.equal(tokens.at(-1).content, code);
  });

  it('is refused whole, and never cut short, if it is nested too deeply', () => {
    for (const text of [full('>'), full('1. '), `${'*a '.repeat(20_000)}${'b* '.repeat(20_000)}`])
      assert.equal(treeOf(text), 'too_deep');
    for (let depth = 30; depth < 45; depth++) {
      const tree = treeOf(`${'>'.repeat(depth)} end`);
      assert.ok(tree === 'too_deep' || flatten(tree.nodes).at(-1).content === 'end', `at ${depth}`);
    }
  });

  it('is refused if a short text would make a huge page', () => {
    const table = `${'|a'.repeat(250)}\n${'|-'.repeat(250)}\n${'b\n'.repeat(250)}\n`;
    for (const text of [
      full('- a\n'),
      full(table),
      `[a]: https://example.com/${'a'.repeat(99_000)}\n\n${'[a] '.repeat(30_000)}`,
    ])
      assert.equal(treeOf(text), 'too_large');
  });
});

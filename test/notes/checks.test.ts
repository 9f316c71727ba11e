import assert from 'node:assert/strict';
import fc from 'fast-check';
import { checkNotes } from '../../agents/lint/checks.js';
import { outlineOf } from '../../core/notes/outline.js';
import { partsOf } from '../../agents/lint/parts.js';
import { brief, toFiles } from './helpers.js';

const check = (notes: Record<string, string>) => checkNotes(toFiles(notes).map(outlineOf));
const faults = async (notes: Record<string, string>) =>
  brief((await check(notes)).filter(({ kind }) => kind !== 'orphan'));

describe('the checks that need no model', () => {
  const target = {
    'docs/My Café.md':
      '---\naliases: [Bistro]\ntitle: Corner\n---\n# Set-up & `use`\n# Twice\n# Twice\nA fact. ^b1\n<a id="here"></a>',
    'docs/index.md': 'Docs.',
  };

  for (const link of [
    '[[my café]]',
    '[[My Cafe\u0301.md|a label]]',
    '| a |\n|---|\n| [[My Café\\|a label]] |',
    '![[docs/My Café#Set-up & use]]',
    '[[My Café#^b1]]',
    '[[../docs/My Café]]',
    '[[/docs/My Café]]',
    '[[bistro]]',
    '[[Corner]]',
    '[[cafe]]\n\n[cafe]: <../docs/My Café.md>',
    '[a](../docs/My%20Caf%C3%A9.md#set-up--use "Title")',
    '[a](</docs/My Café#twice-1>)',
    '[a][ref]\n\n[REF]: ../docs/My%20Café.md#here',
    '<a href="../docs/My Café.md">a</a>',
    '---\nsee: "[[My Café]]"\n---',
    '---\nsee: [[My Café]]\n---',
    'A[^1]\n\n[^1]: [[bistro]]',
  ])
    it(`follows ${JSON.stringify(link)}`, async () => {
      const linked = { ...target, 'index.md': '[[a]] [[docs]]', 'sub/a.md': link };
      assert.deepEqual(await check(linked), []);
      assert.equal((await faults({ 'sub/a.md': link })).filter((fault) => fault.endsWith('dead_link')).length, 1);
    });

  it('takes nothing in code, in a comment or outside the notes for a link', async () => {
    const text = [
      '`[[a]]` ``[b](b.md) ` `` <code>[[c]]</code> \\[[d]] <!-- [[e]] -->',
      '````md\n```\n[[f]]\n```\n````',
      '    [[g]]',
      '- item\n  ~~~\n  [[h]]\n  ~~~',
      '<!--\n<a href="i.md">\n-->',
      '[web](https://example.com/a.md) <me@example.com> ![](gone.png) ![[gone.png]] [pdf](a.pdf) [folder](sub/) [x][y]',
      '[^1]: Word',
      '[[1]](https://example.com) [^1]',
    ];
    assert.deepEqual(await faults({ 'a1.md': text.join('\n\n'), 'sub/b1.md': '' }), []);
  });

  it('names each kind of fault, with its line', async () => {
    const findings = await check({
      'index.md': '- [[a]]\n- [[gone]]\n- [[copy]] [[bad]]',
      'a.md': '---\ntags: x\n---\n\n> `one\n> two` [x](nowhere.md)\n\n[[todo]] [[x/todo#No]]\n[[Node.js]] [[Node.js]]',
      'x/todo.md': 'Buy  milk.',
      'y/todo.md': 'Sell milk.',
      'copy.md': '---\na: b\n---\n\nbuy milk.\n',
      'bad.md': '\n---\na: 1\na: 2\n---',
      'alone.md': '[[alone]]',
      'preferences.md': '',
    });
    assert.deepEqual(brief(findings), [
      'index.md:2 dead_index_entry',
      'a.md:6 dead_link',
      'a.md:8 ambiguous_link',
      'a.md:8 dead_anchor',
      'a.md:9 dead_link',
      'copy.md duplicate',
      'bad.md:4 bad_front_matter',
      'alone.md orphan',
    ]);
    assert.deepEqual([findings[2].related, findings[5].related], [['x/todo.md', 'y/todo.md'], ['x/todo.md']]);
  });

  it('follows a link once however often a note has it, and keeps few lines of a note that is all line ends', () => {
    const note = { path: 'a.md', text: '[[a]]\n'.repeat(3000) };
    assert.deepEqual([outlineOf(note).links.length, partsOf(note).flatMap(({ lines }) => lines).length], [1, 1850]);
  });

  it('outlives front matter that is nested thousands deep', async () => {
    for (const nest of ['[', '- ', '? '])
      assert.deepEqual(await faults({ 'a.md': `---\na: \n  ${nest.repeat(5000)}\n---` }), ['a.md:2 bad_front_matter']);
  });

  it('gives findings and parts the same ids when blank lines move them', async () => {
    const piece = fc.constantFrom(
      ...'[]()#`\n -:%\\<>'.split(''),
      '[[a]]',
      '[[b#c]]',
      '](',
      '---\n',
      'a: ',
      'b.md',
      '\ud800',
    );
    const ids = async (text: string) =>
      [...(await check({ 'a.md': text })), ...partsOf({ path: 'a.md', text })].map(({ id }) => id);
    const holds = async (text: string) => assert.deepEqual(await ids(`\n\n${text}\n\n`), await ids(`${text}\n`));
    await fc.assert(fc.asyncProperty(fc.string({ unit: piece, maxLength: 30 }), holds), { seed: 7, numRuns: 300 });
  });
});

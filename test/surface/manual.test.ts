import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import MarkdownIt from 'markdown-it';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { blocksOf, compile, NEW_FEATURE, read, TUTORIAL, tutorialFiles } from './pages.js';

const files = [
  'README.md',
  ...readdirSync(join(PACKAGE_ROOT, 'docs'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(PACKAGE_ROOT, join(entry.parentPath, entry.name))),
];
const pages = new Map(
  files.filter((file) => file.endsWith('.md')).map((file) => [file, new MarkdownIt().parse(read(file), {})]),
);
const manual = [...pages.keys()].map(read).join('\n');

const linksOf = (file: string) =>
  pages
    .get(file)
    .flatMap(({ children }) => children ?? [])
    .flatMap((token) => token.attrGet('href') ?? token.attrGet('src') ?? []);

function resolveLink(file: string, link: string) {
  const [path, anchor] = link.split('#');
  return { target: path ? join(dirname(file), path) : file, anchor };
}

const anchorsOf = (file: string) =>
  pages
    .get(file)
    .filter((_, at, tokens) => tokens[at - 1]?.type === 'heading_open')
    .map(({ content }) =>
      content
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

describe('the manual', () => {
  it('has TypeScript samples that all compile', () => {
    // That page's code is part of the source, and has a test of its own.
    const samples = [...pages.keys()]
      .filter((file) => file !== NEW_FEATURE)
      .flatMap((file) =>
        file === TUTORIAL
          ? Object.entries(tutorialFiles()).map(([name, content]) => [`tutorial/${name}`, content])
          : blocksOf(file, 'ts').map(({ map, content }) => [
              `${file.replaceAll('/', '-')}-line-${map[0] + 1}.ts`,
              content,
            ]),
      );
    assert.ok(samples.length > 25);
    assert.deepEqual(compile(Object.fromEntries(samples)), { status: 0, stdout: '' });
  });

  it('would be told of a sample with a field that does not exist', () => {
    assert.match(compile({ 'wrong.ts': "defineAgent({ instructions: '', toolz: {} });" }).stdout, /wrong\.ts.*toolz/);
  });

  it('names no file or folder of the source that does not exist, in the pages about the source', () => {
    const named = [...pages.keys()]
      .filter((file) => file.startsWith('docs/internals/'))
      .flatMap(
        (file) =>
          read(file).match(/(?<=`)(core|store|activities|workflows|workers|client|cli|test)\/[\w./-]*(?=`)/g) ?? [],
      );
    assert.ok(named.length > 50);
    assert.deepEqual(
      named.filter((path) => !path.includes('dice') && !existsSync(join(PACKAGE_ROOT, path))),
      [],
    );
  });

  it('has no link to a missing file or heading', () => {
    const dead = [...pages.keys()].flatMap((file) =>
      linksOf(file).flatMap((link) => {
        const { target, anchor } = resolveLink(file, link);
        const leads = existsSync(join(PACKAGE_ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
        return leads || link.startsWith('https://') ? [] : `${file}: ${link}`;
      }),
    );
    assert.deepEqual(dead, []);
  });

  it('has no page or image that cannot be reached by links from the README', () => {
    const reached = new Set(['README.md']);
    for (const file of reached) {
      if (pages.has(file)) for (const link of linksOf(file)) reached.add(resolveLink(file, link).target);
    }
    assert.deepEqual(
      files.filter((file) => !reached.has(file)),
      [],
    );
  });

  it('names every error code, variable and flag', () => {
    const names = [
      ...read('api/errors.txt').match(/^[a-z_]+/gm),
      ...read('api/config.txt').match(/LONGWATCH_\w+/g),
      ...read('api/cli.txt').match(/--[a-z-]+/g),
    ];
    assert.deepEqual(
      [...new Set(names)].filter((name) => !new RegExp(`${name}(?![\\w-])`).test(manual)),
      [],
    );
  });

  it('lists every variable on the page of environment variables', () => {
    const listed = read('docs/reference/environment.md').match(/(?<=^\| `)LONGWATCH_\w+/gm);
    assert.deepEqual(listed.toSorted(), read('api/config.txt').match(/LONGWATCH_\w+/g));
  });
});

import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { candidateOf } from '../../core/maintenance/attempts/candidates.js';
import { prepareConfig } from '../../core/features.js';
import { skillWarnings } from '../../core/releases/config.js';
import { releaseId } from '../../core/releases/releases.js';
import { warningText } from '../../core/kernel/base/warnings.js';
import { readFolders } from '../../workers/load-config.js';
import { checkSkillsAndMcp } from '../../workers/operations/left-out.js';
import { check } from '../support/properties.js';
import { folderWith } from '../support/folders.js';
import { call, desk } from '../support/longwatch.js';

const skill = (description = 'When it is due') => `---\ndescription: ${description}\n---\nBody.\n`;
const KIB = 1024;
const many = (count: number, entry: (at: number) => [string, string]) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => entry(at)));

function load(root: string, skills: string | string[] = '.') {
  const written = { agents: { a: { model: 'ollama/x', instructions: 'Help.', skills } } };
  // Twice, as the CLI does: once with the config file, and again as the worker starts.
  const config = prepareConfig(readFolders(readFolders(written, root), root), {});
  const agent = config.agents.get('a');
  const warnings = skillWarnings(agent).map((each) => warningText(each).replaceAll(`${root}/`, ''));
  return { config, ...agent.release, names: [...agent.release.skills.keys()].sort(), warnings };
}

function loadOne(text: string) {
  const { skills, warnings } = load(folderWith({ 'a/SKILL.md': text }));
  return { ...skills.get('a'), warnings };
}

describe("a skill's description", () => {
  const hint = 'argument-hint: [number] [priority]';
  for (const [frontMatter, description] of [
    [`description: >\n  Review a pull\n  request.\n${hint}`, 'Review a pull request.'],
    [`${hint}\ndescription: |-\n  One.\n\n  Two: three.`, 'One. Two: three.'],
    [`description: "Say \\"hi\\"."\n${hint}`, 'Say "hi".'],
    [`description: Starts here\n  and goes on.\n${hint}`, 'Starts here and goes on.'],
    ['description:\n  Use when: it is\n  due.\nname: a', 'Use when: it is due.'],
    ['description: "Fix" or "repair" requests', '"Fix" or "repair" requests'],
    ['description: "Fix" or "repair"', '"Fix" or "repair"'],
    ['description: "Use for a "fix" or a "repair""', 'Use for a "fix" or a "repair"'],
    [`  name: a\n  description: >\n    All of it\n    is indented.\n  ${hint}`, 'All of it is indented.'],
    ['name: a\ndescription:Edits prose', 'Edits prose'],
    ["description: 'Use when it's due'", "Use when it's due"],
    ['description: [beta] Edits prose', '[beta] Edits prose'],
    ['description: Triage issue #12 first', 'Triage issue #12 first'],
    ['description: Triage # to be reworded', 'Triage'],
    ['description:\n  - One\n  - Two', 'One; Two'],
    ['description: >\n\tIndented with\n\ttabs.', 'Indented with tabs.'],
    ['name: a\nname: b\nDescription: Twice named', 'Twice named'],
    ['{ "description": "As JSON" }', 'As JSON'],
    [`description: Short\nnotes: ${'x'.repeat(20_000)}\ndeep: ${'['.repeat(5000)}`, 'Short'],
  ])
    it(`is read whole from ${JSON.stringify(frontMatter.slice(0, 70))}`, () => {
      const read = loadOne(`\uFEFF---\n${frontMatter}\n---\nBody.`.replaceAll('\n', '\r\n'));

      assert.deepEqual([read.description, read.body, read.warnings], [description, 'Body.', []]);
    });

  it('is shortened with a warning when it is long', () => {
    for (const length of [1068, 20_000]) {
      const { description, warnings } = loadOne(skill('x'.repeat(length)));

      assert.equal(description, `${'x'.repeat(1024)}…`);
      assert.match(warnings.join(), new RegExp(`^skill_description_shortened: .* ${length} characters`));
    }
  });

  it('comes with a warning when unindented lines leave its end in doubt', () => {
    const { description, warnings } = loadOne(skill('Examples:\n<example>\nuser: "Hi"\n</example>'));

    assert.equal(description, 'Examples: <example>');
    assert.match(warnings.join(), /^skill_description_shortened: .*read up to "Examples: <example>"/);
  });

  it('is the first paragraph, with a warning, when there is none', () => {
    for (const start of ['', '---\nname: a\n---\n', '---\ndescription:\n---\n', '<!-- Licence -->\n']) {
      const { description, warnings } = loadOne(`${start}# Refunds\n\nHow to\nrefund.\n\nMore.`);

      assert.equal(description, 'How to refund.');
      assert.match(warnings.join(), /^skill_description_missing: /);
    }
  });

  it('must be in order in a skill that a maintainer writes, but not in one that it leaves alone', () => {
    const base = load(folderWith({ 'a/SKILL.md': 'No front matter.' }));

    assert.ok('id' in candidateOf(base, { 'skills/b/SKILL.md': skill() }));
    assert.match(candidateOf(base, { 'skills/b/SKILL.md': 'Only text.' }).problem, /The skill b has no description/);
  });
});

describe('a folder of skills', () => {
  it('may have category folders, and names of any kind', () => {
    const paths = ['writing/edit', 'code/web/next.js', 'My Skill', '写作', 'c++'];
    const files = Object.fromEntries(paths.map((path) => [`${path}/SKILL.md`, skill()]));
    const { names, warnings } = load(folderWith({ ...files, 'README.md': 'Ours.', 'writing/README.md': 'Prose.' }));

    assert.deepEqual([names, warnings], [['My Skill', 'c++', 'edit', 'next.js', '写作'], []]);
  });

  it('keeps both skills of one name, and never offers a second maintenance skill', () => {
    const paths = ['edit', 'video/Edit', 'maintenance', 'ops/maintenance'];
    const { names, warnings } = load(
      folderWith(Object.fromEntries(paths.map((path) => [`${path}/SKILL.md`, skill()]))),
    );

    assert.deepEqual(names, ['edit', 'maintenance', 'video-Edit']);
    assert.match(
      warnings.join('\n'),
      /^skill_left_out: ops\/maintenance .*\nskill_renamed: video\/Edit is loaded as video-Edit/,
    );
  });

  for (const [odd, warning] of [
    [{ 'odd/notes.md': 'x' }, /^skill_left_out: odd .* has a SKILL\.md/],
    [{ 'odd/SKILL.md': Buffer.from('caf\xe9', 'latin1') }, /^skill_left_out: odd\/SKILL\.md .* not UTF-8/],
    [{ 'odd/SKILL.md': '\n' }, /^skill_left_out: .* no description and no text/],
    [{ 'odd/SKILL.md/inner.md': 'x' }, /^skill_left_out: odd .* is not a file/],
    [{ 'odd/SKILL.md': 'x'.repeat(4096 * KIB - 10) }, /^skill_left_out: odd .* 4 MiB/],
    [{ 'o\nd/SKILL.md': skill() }, /^skill_left_out: .* a control character/s],
    [{ 'odd.md': skill() }, /^skill_left_out: odd\.md .* not a folder/],
    [{ 'odd.skill': 'PK' }, /^skill_left_out: odd\.skill /],
    [
      { 'z/font.ttf': Buffer.from([0, 0xff]) },
      /^skill_files_left_out: The skill z .* font\.ttf \(it is not UTF-8 text\)/,
    ],
    [{ 'z/data.csv': 'x'.repeat(4097 * KIB) }, /^skill_files_left_out: .* data\.csv \(it is over 4 MiB\)/],
    [{ [`z/${'d/'.repeat(10)}a.md`]: 'x' }, /^skill_files_left_out: .* 8 folders deep/],
    [{ [`z/${'n'.repeat(250)}`]: 'x' }, /^skill_files_left_out: .* over 255 bytes/],
  ] as const)
    it(`loses only the odd part, and warns ${warning.source}`, () => {
      const { files, warnings } = load(folderWith({ ...odd, 'z/SKILL.md': skill(), 'z/more.md': 'More.' }));

      assert.deepEqual(Object.keys(files), ['instructions.md', 'skills/z/SKILL.md', 'skills/z/more.md']);
      assert.equal(warnings.length, 1);
      assert.match(warnings[0], warning);
    });

  it('follows links, loads a skill once, and warns of a link that is broken or loops', () => {
    const root = folderWith({ 'store/a/SKILL.md': skill(), 'skills/b/SKILL.md': skill() });
    const links = { a: '../store/a', gone: '../none', loop: '.', 'b/again': '.', 'b/ref.md': 'none.md' };
    for (const [path, target] of Object.entries(links)) symlinkSync(target, join(root, 'skills', path));
    const { names, warnings } = load(root, ['skills', 'store']);

    assert.deepEqual(names, ['a', 'b']);
    assert.deepEqual(
      warnings.map((each) => /gone|loop|again|ref\.md/.exec(each)[0]),
      ['gone', 'loop', 'again', 'ref.md'],
    );
  });

  it('warns when it has no skill that is not hidden', () => {
    assert.match(
      load(folderWith({ '.curated/a/SKILL.md': skill() })).warnings.join(),
      /^skill_left_out: .* hidden folder/,
    );
  });

  it("loads every skill when they pass the limits together, and leaves out the largest skills' files", () => {
    const { names, skills, warnings } = load(
      folderWith({
        ...many(17, (at) => [`s${at}/SKILL.md`, skill()]),
        ...many(17, (at) => [`s${at}/reference.md`, 'x'.repeat(50 * KIB)]),
        ...many(8, (at) => [`s0/schemas/${at}.xsd`, 'x'.repeat(512 * KIB)]),
        ...many(600, (at) => [`s1/icons/${at}.svg`, '<svg/>']),
      }),
    );

    assert.equal(names.filter((name) => skills.get(name).files.has('reference.md')).length, 17);
    assert.deepEqual(
      warnings.map((each) => /^skill_files_left_out: The skill (\w+) .*4 MiB/.exec(each)[1]),
      ['s0', 's1'],
    );
  });

  it('names the skills that are over the limit of 100', () => {
    const { names, warnings } = load(folderWith(many(102, (at) => [`s${100 + at}/SKILL.md`, skill()])));

    assert.equal(names.length, 100);
    assert.match(warnings.join(), /^skill_left_out: .* not loaded: s200, s201\./);
  });

  it('has the id of all its text files when they just fit', () => {
    const files = {
      'a/SKILL.md': skill(),
      'a/inner/SKILL.md': skill(),
      'b/SKILL.md': skill(),
      ...many(495, (at) => [`a/${at}`, 'x']),
    };
    const whole = { ...files, 'b/big.txt': 'x'.repeat(4096 * KIB - `Help.${Object.values(files).join('')}`.length) };
    const expected = Object.fromEntries(Object.entries(whole).map(([path, text]) => [`skills/${path}`, text]));

    assert.equal(load(folderWith(whole)).id, releaseId({ 'instructions.md': 'Help.', ...expected }));
  });

  it('always loads, and keeps a good skill, whatever lies beside it', () => {
    const part = fc.constantFrom('a', 'A', 'b c', 'é', 'e\u0301', 'x\\y', '__proto__', '.d');
    const name = fc.constantFrom('SKILL.md', 'skill.md', 'a.md', 'A.md');
    const path = fc.tuple(fc.array(part, { minLength: 1, maxLength: 3 }), name).map((parts) => parts.flat().join('/'));
    const piece = fc.constantFrom('---\n', 'description: ', '>', '"', '[', '*a', '\n', ' ', '#', 'x', '\0');
    const files = fc.dictionary(path, fc.string({ unit: piece }), { maxKeys: 6 });
    return check(
      fc.property(files, (odd) => {
        assert.ok(load(folderWith({ ...odd, 'good/SKILL.md': skill() })).names.includes('good'));
      }),
    );
  });
});

describe('warnings about skills (scripted model)', () => {
  const files = { 'writing/edit/SKILL.md': skill('x'.repeat(1068)), 'empty/SKILL.md': '' };

  it("are among the doctor's findings", async () => {
    const findings = await checkSkillsAndMcp({}, load(folderWith(files)).config);

    assert.deepEqual(
      findings.map(({ status, code }) => `${status} ${code}`),
      ['warning skill_left_out', 'warning skill_description_shortened'],
    );
  });

  it('reach the admins once, however often a worker starts, and the skill works', async () => {
    const lw = await desk([call('load_skill', { name: 'edit' }), 'Done.'], { skills: folderWith(files) });
    await lw.deploy();
    await lw.ended(await lw.start());

    assert.equal(lw.results()[0].text, 'Body.');
    const told =
      await lw.db`select body from longwatch.notifications where task_queue = ${lw.name} and user_id = 'admin'`;
    assert.equal(told.length, 1);
    assert.match(told[0].body, /^skill_left_out: .*\nskill_description_shortened: /);
  });
});

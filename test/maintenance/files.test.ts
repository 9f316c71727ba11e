import assert from 'node:assert/strict';
import fc from 'fast-check';
import { writeFolder } from '../../cli/kernel/base/write-folder.js';
import { verdictOf } from '../../core/maintenance/attempts/verdicts.js';
import { prepareConfig } from '../../core/features.js';
import { beginProbation, evaluateProbation } from '../../core/maintenance/probation.js';
import { parseRelease, releaseId } from '../../core/releases/releases.js';
import { readFolders } from '../../workers/load-config.js';
import { check } from '../support/properties.js';
import { tempFolder } from '../support/cleanup.js';
import { folderWith } from '../support/folders.js';

const SKILL = '---\nname: a\ndescription: Use when: it is due\n---\nBody.\n';

function releaseOf(agent, root) {
  return prepareConfig(readFolders({ agents: { a: { model: 'ollama/x', ...agent } } }, root), {}).agents.get('a')
    .release;
}

describe("a release's files", () => {
  it('have one name, whatever their byte-order marks, line ends and letter case, and whatever lies beside them', () => {
    const plain = folderWith({
      'r/instructions.md': 'A\nB\n',
      'r/templates/t.md': '{{x}}\n',
      'r/skills/a/SKILL.md': SKILL,
    });
    const windows = folderWith({
      'r/Instructions.MD': '\uFEFFA\r\nB\r\n',
      'r/README.md': 'Not a part.',
      'r/Templates/t.MD': Buffer.from('\uFEFF{{x}}\r\n', 'utf16le'),
      'r/skills/.DS_Store': 'x',
      'r/skills/a/skill.md': `\uFEFF${SKILL.replaceAll('\n', '\r\n')}`,
      'r/skills/a/logo.png': Buffer.from([0x89, 0x50, 0, 0xff]),
    });

    assert.equal(releaseOf({ release: 'r' }, windows).id, releaseOf({ release: 'r' }, plain).id);
    for (const skills of ['r/skills', ['r/skills/a']])
      assert.equal(releaseOf({ instructions: '', skills }, windows).skills.get('a').description, 'Use when: it is due');
  });

  it('come back from an export as the same release', async () => {
    const part = fc.stringMatching(/^[a-cA-Cé_ .-]{1,3}$/);
    const text = fc.string({ unit: 'grapheme' }).map((each) => each.replace(/[\0\r\uFEFF]/g, ''));
    const others = fc.dictionary(
      fc.array(part, { minLength: 1, maxLength: 2 }).map((parts) => `skills/a/${parts.join('/')}`),
      text,
      { maxKeys: 4 },
    );
    let valid = 0;
    await check(
      fc.asyncProperty(text, others, async (instructions, more) => {
        const files = { ...more, 'instructions.md': `${instructions}.`, 'skills/a/SKILL.md': SKILL };
        if ('problem' in parseRelease(files)) return;
        const root = tempFolder();
        await writeFolder(
          root,
          Object.entries(files).map(([path, each]) => ({ path, text: each })),
        );
        assert.equal(releaseOf({ release: '.' }, root).id, releaseId(files));
        valid++;
      }),
      60,
    );
    assert.ok(valid > 20);
  });

  const mistakes: [object, object, RegExp][] = [
    [{ skills: 'nowhere' }, {}, /agents\.a\.skills: .*nowhere/],
    [{ release: 'r' }, { 'r/instructions.md': 'x' }, /agents\.a\.instructions: the folder that release names has this/],
    [{ templates: { events: 'No place for them.' } }, {}, /must have \{\{events\}\}/],
    [{ instructions: undefined, release: 'r' }, { 'r/instructions.md': '\n' }, /instructions\.md is empty/],
    [{ prompt: 'One.', templates: { start: 'Two.' } }, {}, /agents\.a\.prompt: the template start has other text/],
    [{ maintains: {} }, {}, /no agent has opted in/],
  ];
  for (const [agent, files, message] of mistakes)
    it(`are refused with ${message.source}`, () => {
      assert.throws(() => releaseOf({ instructions: 'x', ...agent }, folderWith(files)), {
        code: 'config_invalid',
        message,
      });
    });
});

describe('probation and verdicts', () => {
  it("never fails a release that does no worse than its parent's rate, and always one that does worse than it may", () => {
    const count = fc.integer({ min: 0, max: 50 });
    return check(
      fc.property(
        count,
        count,
        count,
        fc.integer({ min: 1, max: 50 }),
        fc.nat(3),
        (good, bad, troubled, jobs, tolerance) => {
          fc.pre(troubled <= jobs);
          const begun = beginProbation({ jobs: good + bad, failed: 0, troubled: bad }, { jobs, tolerance });
          const { status } = evaluateProbation(begun, { jobs, failed: 0, troubled });
          const expected = (bad / Math.max(1, good + bad)) * jobs;
          if (troubled <= Math.floor(expected) + tolerance) assert.equal(status, 'passed');
          if (troubled > Math.ceil(expected) + tolerance) assert.equal(status, 'failed');
        },
      ),
    );
  });

  it('fails a release whose jobs fail, though those of its parent all had trouble', () => {
    const begun = beginProbation({ jobs: 5, failed: 0, troubled: 5 }, { jobs: 10, tolerance: 1 });

    assert.equal(evaluateProbation(begun, { jobs: 2, failed: 2, troubled: 2 }).status, 'failed');
  });

  const records = { status: 'completed', activated: undefined, missing: null, checks: [], isOvertaken: false };

  it('gives credit for an activation, however the job then ends', () => {
    for (const ending of [{ status: 'cancelled' }, { status: 'failed', code: 'budget_spent' }])
      assert.equal(
        verdictOf({ ...records, ...ending, activated: { release: 'rel_1', scores: null } }).verdict,
        'activated',
      );
  });

  it('asks for a check that shows the fault, when the active release passes them all', () => {
    const all = { current: 3, candidate: 3, of: 3 };
    const scores = {
      cases: [{ name: 'a', ...all }],
      hidden: { ...all, cases: 1, regressions: 0 },
      hasGain: false,
      regressions: 0,
    };

    assert.deepEqual(verdictOf({ ...records, checks: [{ status: 'scored', scores }] }).missing, [
      'a check that the active release fails',
    ]);
  });
});

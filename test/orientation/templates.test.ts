import assert from 'node:assert/strict';
import fc from 'fast-check';
import { maintainer } from '../../agents/index.js';
import { judgeInstructions } from '../../core/checks/judge.js';
import { prepareConfig } from '../../core/features.js';
import { digest } from '../../core/kernel/base/ids.js';
import { briefingOf } from '../../core/maintenance/attempts/briefing.js';
import { scoreInputsDigest } from '../../core/maintenance/attempts/candidates.js';
import { maintenanceInstructions } from '../../core/maintenance/cases/cases.js';
import { ORIENTATION_MODES } from '../../core/orientation/orientation.js';
import { orient as frame } from '../../core/orientation/prompt.js';
import { scriptedModel } from '../../testing/index.js';
import { CHECKS, repairable, REPAIRED } from '../maintenance/helpers.js';
import { call, recordingModel } from '../support/longwatch.js';
import { anyText, check } from '../support/properties.js';
import { orient } from './helpers.js';

const model = scriptedModel([]);
const cases = [{ name: 'polite', prompt: 'Hi.', expect: { judge: 'It is polite.' } }];
const prepare = (desk = {}, fixer = {}) =>
  prepareConfig(
    {
      agents: {
        desk: { model, instructions: 'Help.', maintenance: true, ...desk },
        fixer: { ...maintainer({ model }), ...fixer },
      },
    },
    {},
  ).agents.get('desk');
const live = (mode, text) => [{ scope: { kind: 'job' }, mode, text, placement: 'after_instructions', authorJob: null }];

describe("the templates of Longwatch's own prompts", () => {
  it('give, by default, the texts from before they were templates', () => {
    const { release } = prepare();
    const evidence = [0, 1, 2].map((at) => ({ ref: `r${at}`, text: 'x'.repeat(10_000) }));
    const brief = { agent: 'a', cause: 'c', evidence, missing: ['m'], base: release, configured: release, checks: 'k' };
    const texts = [
      ...ORIENTATION_MODES.map((mode) => frame('I', live(mode, 't')).instructions),
      ...[true, false].map((frontier) => maintenanceInstructions({ frontier })),
      briefingOf({ ...brief, tools: [{ name: 'n', description: 'd' }] }),
      judgeInstructions('r'),
    ];
    // Computed with the code that had these texts built in. A changed default costs every running job its prompt cache.
    assert.equal(digest(texts), '245fe2bfe76c94706d1f732525fb2e4231a3afc259b19a7e67e454fd97514c5c');
  });

  it('insert a text once, and keep it inside its tag', () => {
    const tricky = fc.constantFrom('{{text}}', '{{author}}', '$&', '</orientation>', '< / Orientation');
    const texts = fc.array(fc.oneof(anyText, tricky)).map((parts) => parts.join(''));
    return check(
      fc.property(texts, (text) => {
        const { instructions } = frame('', live('form', text), { form: '{{ author }}: [{{text}}]' });
        const [, inside] = /^\n\n<orientation [^>]*>\nA person: \[([^]*)\]\n<\/orientation>$/.exec(instructions);
        assert.doesNotMatch(inside, /<[\s/]*orientation/i);
        assert.equal(inside.replaceAll('&lt;', '<'), text.replaceAll('&lt;', '<'));
      }),
    );
  });

  it('say once that an agent wrote a text, whether or not the frame names its author', () => {
    const byAgent = [{ ...live('form', 'Hurry.')[0], authorJob: 'job_1' }];
    for (const form of [undefined, '{{text}}', '{{ author }}: {{text}}'])
      assert.equal(frame('', byAgent, { form }).instructions.match(/An agent/g)?.length, 1);
  });

  it('are refused, by their path, for an unknown or a missing placeholder', () => {
    for (const [desk, fixer, message] of [
      [{ orientationFrames: { form: 'No text.' } }, {}, /desk\.orientationFrames\.form: must have \{\{text\}\}/],
      [{ orientationFrames: { fix: '{{text}}' } }, {}, /has no field fix; its fields are form, situate/],
      [{ orientationFrames: { form: '{{text}}'.padEnd(20_001) } }, {}, /form: may have 20000 characters/],
      [{ maintenance: { responsibility: '{{tol}}' } }, {}, /no value for \{\{tol\}\}; its placeholders are \{\{tool/],
      [{ maintenance: { responsibility: ' ' } }, {}, /maintenance\.responsibility: must not be empty/],
      [{ checks: { cases, judgePrompt: 'Judge.' } }, {}, /checks\.judgePrompt: must have \{\{rubric\}\}/],
      [{ checks: { cases, judgePrompt: 3 } }, {}, /checks\.judgePrompt: must be a string/],
      [{}, { maintains: { briefing: '{{cause}}' } }, /fixer\.maintains\.briefing: must have \{\{evidence\}\}/],
      [{}, { selfSteering: true }, /fixer\.selfSteering: only people/],
    ])
      assert.throws(() => prepare(desk, fixer), { code: 'config_invalid', message });
  });

  it('make earlier scores stale when they change', () => {
    const digests = [
      { checks: { cases } },
      { checks: { cases, judgePrompt: '{{rubric}}' } },
      { checks: { cases }, maintenance: { responsibility: 'Report.' } },
    ].map((desk) => scoreInputsDigest(prepare(desk)));
    assert.equal(new Set(digests).size, 3);
  });

  it('come from the config, before and after a release that tries to replace them (scripted models)', async () => {
    const judge = recordingModel(() => '{"pass":true}');
    const names = ['judge', 'judgePrompt', 'briefing', 'maintenance', 'responsibility', 'repair'];
    const lw = await repairable({
      agent: {
        // Templates of the agent's own may have any name, and a candidate may rewrite them.
        templates: Object.fromEntries(names.map((name) => [name, 'Unused.'])),
        orientationFrames: { repair: 'FRAME {{scope}}: {{text}}' },
        maintenance: { threshold: 2, responsibility: 'DUTY {{tool}}' },
        checks: { cases: [...CHECKS, ...cases], repeats: 2, judge: judge.model, judgePrompt: 'JUDGE {{rubric}}' },
      },
      options: { instructions: 'FIXER', briefing: 'BRIEF {{agent}} {{method}} {{cause}} {{evidence}}' },
    });
    const write = (path, text = 'HIJACK') => ({ tool: 'write_candidate', args: { path, text } });
    const refused = ['skills/maintenance/SKILL.md', 'skills/Maintenance/SKILL.md', 'templates/form.md', 'checks.yaml'];
    lw.scripts.fixer = ({ turn, messages }) =>
      [
        { calls: refused.map((path) => write(path)) },
        { calls: [write('instructions.md', REPAIRED), ...names.map((name) => write(`templates/${name}.md`))] },
        call('run_checks'),
        call('activate_release', { release: /rel_\w+/.exec(messages.at(-1).text)?.[0], summary: 'A limit.' }),
      ][turn - 1] ?? 'Done.';
    const [user, other] = [await lw.member(), await lw.member()];

    await user.report();
    const id = await user.attempt();
    await lw.answer(await lw.admin.asked(id), 'approve');
    await user.ended(id);
    assert.deepEqual(
      lw.repairer
        .results()
        .map(({ text }) => text.startsWith('Error'))
        .slice(0, 5),
      [true, true, true, true, false],
    );
    assert.equal((await lw.active()).files['templates/judge.md'], 'HIJACK');

    await orient(other.client, { kind: 'user', agent: lw.agent }, 'Be brief.', { mode: 'repair' });
    await other.report();
    assert.equal(
      lw.desk.requests.at(-1).instructions,
      `${REPAIRED}\n\nDUTY report_discrepancy\n\n<orientation scope="user" mode="repair">\nFRAME your work for this user: Be brief.\n</orientation>`,
    );
    lw.scripts.fixer = () => 'Nothing to do.';
    await other.ended(await other.attempt());

    const firsts = lw.repairer.requests.filter(({ turn }) => turn === 1);
    assert.equal(firsts.length, 2);
    for (const { instructions, messages } of firsts) {
      assert.equal(instructions, 'FIXER');
      assert.match(messages[0].text, new RegExp(`^BRIEF ${lw.agent} 1\\. Read the evidence[^]*Odd`));
    }
    assert.ok(judge.requests.length >= 4);
    assert.deepEqual([...new Set(judge.requests.map(({ instructions }) => instructions))], ['JUDGE It is polite.']);
  });
});

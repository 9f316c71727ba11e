import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import fc from 'fast-check';
import { formatFile } from '../../cli/workspace/commands.js';
import { prepareConfig } from '../../core/features.js';
import { ENVIRONMENT } from '../../core/kernel/agents/environments.js';
import { parentOf, pathSchema, ROOT } from '../../core/workspace/paths.js';
import { differences, isSame, merge } from '../../core/workspace/tree.js';
import { scriptedModel } from '../../testing/index.js';
import { check } from '../support/properties.js';
import { spyTool } from '../support/longwatch.js';
import { anyTree } from './trees.js';

const prepare = (agent) =>
  prepareConfig({ agents: { desk: { model: scriptedModel([]), instructions: '', ...agent } } }, {}).agents.get('desk');

describe("a workspace's config", () => {
  it('gives the shell only to an agent that asks for it', () => {
    assert.equal(prepare({ workspace: false }).environment, undefined);
    assert.ok(!prepare({ workspace: true }).environment.toolNames.includes('workspace_shell'));
    assert.ok(prepare({ workspace: { shell: true } }).environment.toolNames.includes('workspace_shell'));
  });

  it('names the field that is wrong', () => {
    for (const [agent, message] of [
      [{ workspace: { shell: { timeout: 5 } } }, /agents\.desk\.workspace\.shell\.timeout: must be a duration/],
      [{ workspace: { maxSize: 1 } }, /agents\.desk\.workspace: has no field maxSize/],
      [{ workspace: true, tools: { workspace_read: spyTool().tool } }, /tools\.workspace_read: .* Rename yours/],
    ])
      assert.throws(() => prepare(agent), { code: 'config_invalid', message });
  });

  it('refuses an environment that cannot restore', () => {
    assert.throws(() => prepare({ [ENVIRONMENT]: { tools: {}, async suspend() {} } }), {
      code: 'config_invalid',
      message: /agents\.desk: its environment cannot restore/,
    });
  });
});

describe('paths in a workspace', () => {
  const anyPath = fc.string({ unit: fc.constantFrom('/', '/', '.', '..', 'a', 'é', '\\', ' ', '\0', '\ud83d') });

  it('stay inside it, and have one spelling', () =>
    check(
      fc.property(anyPath, (given) => {
        const path = pathSchema.safeParse(given).data;
        if (path === undefined) return;
        assert.equal(resolve('/top', given), path === ROOT ? '/top' : `/top/${path}`);
        assert.ok(path.isWellFormed() && !path.includes('\0'));
      }),
      2000,
    ));

  it('may have dots in a name, and are limited in length', () => {
    assert.equal(pathSchema.parse('./a//..b/c../'), 'a/..b/c..');
    for (const path of ['é'.repeat(128), 'a/'.repeat(400)]) assert.ok(!pathSchema.safeParse(path).success);
  });
});

describe('merging a disk into the saved tree', () => {
  it('gives a whole tree, keeps all that file tools changed, and reports all else that it drops', () =>
    check(
      fc.property(anyTree(), anyTree(), anyTree(), (saved, base, found) => {
        const { merged, conflicts } = merge(saved, base, found);
        for (const path of merged.keys())
          assert.ok(parentOf(path) === ROOT || merged.get(parentOf(path))?.kind === 'folder');
        for (const path of differences(base, saved)) assert.ok(isSame(merged.get(path), saved.get(path)));
        for (const path of differences(base, found))
          assert.notEqual(isSame(merged.get(path), found.get(path)), conflicts.includes(path));
      }),
      1000,
    ));

  it('takes the whole disk when nothing else has changed', () =>
    check(fc.property(anyTree(), anyTree(), (base, found) => !differences(merge(base, base, found).merged, found)[0])));
});

describe('a saved file at a terminal', () => {
  it('is inert', () => {
    const text = { kind: 'file', encoding: 'utf8', content: 'a\tb\r\n\x1b[2J\u202e\n' };
    assert.equal(formatFile(text), 'a\tb\n\\u001b[2J\\u202e');
    assert.match(formatFile({ kind: 'file', encoding: 'base64', content: 'AA==', size: 1 }), /^A binary file/);
  });
});

import assert from 'node:assert/strict';
import { suggestPatterns } from '../../../core/kernel/access/commands/suggestions.js';
import { splitCommand } from '../../../core/kernel/access/commands/parts.js';
import { allows, assertAll } from './command-helpers.js';

describe('a pattern for a program that only sometimes runs or writes', () => {
  const patterns = ['git *', 'sed *', 'awk *', 'uniq *', 'npm *', 'go test *', 'find *', 'uv run *'];
  const allowed = (command) => allows(patterns, command);

  it('covers everyday use', () => {
    assertAll(allowed, true, [
      'git diff -- *.ts',
      'git add config',
      'sed -n 1,20p f',
      `sed -E -e '/^a/,$d; s/[0-9]+\\/x/w e/g' src/*.ts`,
      `awk -F'|' '{ print $2 }' f`,
      'uniq -c f',
      'npm test 2>&1 | uniq',
      'go test ./...',
      'uv run pytest -q',
    ]);
  });

  it('does not cover the rest', () => {
    assertAll(allowed, false, [
      'git stash list --output=f',
      'git log -S -- --output=f',
      'git config core.pager x',
      'git -C repo submodule foreach x',
      'git bisect run x',
      'sed -i s/a/b/ f',
      'sed s/a/b/ f --in-place',
      `sed '1e x' f`,
      `sed -n -e p -e 'w out' f`,
      'sed s/a/b/e f',
      'sed s/[/]/p/w/p f',
      `sed '/[^]/p;s/]/w out/g' f`,
      'sed -f script f',
      'sed "$X" f',
      `awk 'BEGIN { system("x") }'`,
      `awk '{ print > "out" }'`,
      'awk -f script',
      'uniq in out',
      'npm exec x',
      'go test -exec x',
      'find "$X"',
      'uv run sh -c x',
    ]);
  });

  it('covers an edit in place that the pattern shows', () => {
    const commands = ['sed -i s/a/b/ f', `sed -i '' s/a/b/ f`, 'sed -i s/a/b/e f'];
    assert.deepEqual(
      commands.map((command) => allows('sed -i *', command)),
      [true, true, false],
    );
  });
});

describe('the patterns that an approval offers', () => {
  const suggest = (command) => suggestPatterns(splitCommand(command)[0]).join();

  it('go from narrow to wide, and stop at the subcommand of a program that can run anything', () => {
    assert.deepEqual(['git status -s', 'ls -la', 'deploy status now', 'npm run build -- -w'].map(suggest), [
      'git status *',
      'ls *',
      'deploy status *,deploy *',
      'npm run build *',
    ]);
  });

  it('do not take a file or a text for a subcommand', () => {
    assert.deepEqual(['ls .', 'cd x', 'cat notes', 'grep time f', 'eslint .'].map(suggest), [
      'ls *',
      'cd *',
      'cat *',
      'grep *',
      'eslint *',
    ]);
  });

  it('are none for an interpreter, a wrapper or the like', () => {
    assertAll(suggest, '', [
      'python3.12 x.py',
      '/usr/bin/node x',
      'bash x.sh',
      'Ruby x',
      'sudo ls',
      'env ls',
      'gosu root ls',
      'cross-env A=1 ls',
      'xargs ls',
      'ssh host ls',
      'npx x',
      'awk 1',
      'find .',
      'eval ls',
      '. x',
      'rm x',
      'mkfs.ext4 x',
      'docker run x',
      'npm exec x',
      'git config a b',
      'git -C x status',
      'git log --output=x',
      'tool exec x',
      'ls > x',
      'A=1 ls',
      '$X',
      `'a b' c`,
    ]);
  });
});

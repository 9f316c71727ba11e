import assert from 'node:assert/strict';
import { ruleOn } from '../../../core/kernel/access/policy.js';
import { ruleSchema } from '../../../core/kernel/access/rules.js';
import { allows, assertAll, restricts } from './command-helpers.js';

describe('the command condition in a rule that allows', () => {
  const allowed = (command) => allows(['git status *', 'ls *', 'npm test', 'CI=1 make *'], command);

  it('covers the same words however they are quoted, with any further ones after a *', () => {
    assertAll(allowed, true, [
      'git status',
      '  git   status  -s ',
      `"git" 'sta'tus`,
      'git \\\n status',
      'git status # ; rm x',
      'npm test',
      `ls 'a; rm x' "b | c" \\$\\(x\\)`,
      'ls *.ts ~/src {a,b} $HOME "${HOME}/x"',
      'CI=1 make all',
      'ls 2>&1 >/dev/null',
      'ls &>/dev/null',
      'ls < list.txt',
    ]);
  });

  it('covers a compound command whose parts are all covered', () => {
    assertAll(allowed, true, [
      'git status && ls',
      'ls | ls; ls &',
      'ls\nnpm test',
      '(ls) || { ls; }',
      'if ! ls; then ls; fi',
    ]);
  });

  it('does not cover other words, or a command with one such part', () => {
    assertAll(allowed, false, [
      'git',
      'git statusx',
      'git push',
      './git status',
      'GIT status',
      '"git status"',
      'npm test x',
      'npm test $X',
      'git $X',
      'l? x',
      'make',
      'CI=2 make',
      `'CI=1' make`,
      'ls; rm x',
      'ls\nrm x',
      'ls & rm x',
      'ls | sh',
      '(ls; rm x)',
      '',
      '# ls',
    ]);
  });

  it('does not cover what runs or writes something that the pattern does not show', () => {
    assertAll(allowed, false, [
      'ls $(rm x)',
      'ls "`rm x`"',
      'ls $(ls)',
      'ls <(rm x)',
      'ls >(rm x)',
      'ls ${x:-$(rm x)}',
      'ls ${_@P}',
      'ls $((_))',
      'ls $[_]',
      'ls ${PATH:=.}',
      'ls {$,}{_@P}',
      'ls {Z..a}',
      'ls > x',
      'ls >> x',
      'ls >& x',
      'ls <> x',
      '(ls) > x',
      '> x',
      'ls >&9',
      'ls < /dev/tcp/host/1',
      'ls <<E\nx\nE',
      'ls <<< x',
      'PATH=. ls',
      'PATH=.; ls',
      'for PATH in .; do ls; done',
      'ls() { ls; }',
      'ls &>/dev/null rm x',
      `ls $'\\' ; rm x ; #'`,
      '[[ a || rm ]]',
      '((ls))',
      'coproc ls',
      'sudo ls',
    ]);
  });

  it('does not cover what cannot be parsed, or is beyond a limit', () => {
    assertAll(allowed, false, [
      'ls "',
      'ls $(',
      'ls &&',
      'ls )',
      'ls \0',
      'ls\rrm x',
      `ls ${'x'.repeat(32_000)}`,
      'ls;'.repeat(201),
      `ls '${'$('.repeat(201)}'`,
      `ls '${'$('.repeat(40)}' ${'x'.repeat(30_000)}`,
      `${'( '.repeat(17)}ls${' )'.repeat(17)}`,
      '$('.repeat(1000),
      `ls ${'${x:-'.repeat(6000)}`,
      `ls $((${'1+'.repeat(15_000)}1))`,
    ]);
    assertAll(allowed, true, ['ls;'.repeat(200), `ls ${'{['.repeat(15_000)}`]);
  });

  it('does not let * stand for the command of a wrapper, or for an option that runs or writes', () => {
    const wide = 'env xargs sudo timeout find sh eval git sort printf test export'
      .split(' ')
      .map((name) => `${name} *`);
    assertAll((command) => allows(wide, command), false, [
      'env rm x',
      'xargs rm',
      'sudo -u root rm x',
      'timeout 5 rm x',
      'find . -exec rm {} +',
      'find . -delete',
      'find . $X',
      'sh -c "rm x"',
      'sh x.sh',
      'eval rm x',
      'git -c alias.x=!rm x',
      'git log --output=x',
      'git fetch --upload-pa=rm',
      'sort -ro x',
      'printf -v PATH .',
      'printf %n PATH',
      `test -v 'a[$(rm x)]'`,
      'export PATH=.',
    ]);
    assertAll((command) => allows(wide, command), true, [
      `find . -name '*.ts'`,
      'git log --oneline src/*',
      'printf "%s\\n" x',
    ]);
    assertAll(
      (command) => allows(['timeout 60 npm test *', 'xargs -0 grep *', 'sh x.sh *', 'sh -c ls'], command),
      true,
      ['timeout 60 npm test -- a', 'xargs -0 grep -l x', 'sh x.sh now', 'sh -c ls'],
    );
  });
});

describe('the command condition in a rule that asks or denies', () => {
  const matched = (command) => restricts(['rm *', 'git push --force *'], command);

  it('matches any part, also inside a substitution or a wrapper', () => {
    assertAll(matched, true, [
      'rm',
      'ls && rm x',
      'ls $(rm x)',
      'ls <(rm x)',
      'cat <<E\n$(rm x)\nE',
      'f() { rm x; }',
      'for a in b; do rm $a; done',
      'A=1 rm x',
      '/bin/rm x',
      '\\rm x',
      'r""m x',
      'RM x',
      'rm x > y',
      'time rm x',
      'sudo -u root rm x',
      'env -i A=1 nice rm x',
      'ls | xargs -n 1 rm',
      'timeout -s KILL 5 rm x',
      'find . -exec rm {} \\;',
      `bash -lc 'ls; sh -c "rm x"'`,
      'git -C repo push --force',
      'git push origin main --force',
      'env a.b=1 rm x',
      'ls | xargs -I {} rm {}',
      'bash -euo pipefail -c "rm x"',
      'uv run rm x',
      'npm exec -- rm x',
      'git bisect run rm x',
    ]);
  });

  it("matches a pattern's options in any order and grouping", () => {
    const patterns = ['rm -rf *', 'git push --force origin *', 'deploy --yes *', 'cargo publish *', 'ls -la /'];
    assertAll((command) => restricts(patterns, command), true, [
      'rm -fr x',
      'rm -r x -f',
      'rm -rfv x',
      'git push origin --force',
      'deploy --yes=true',
      'cargo +nightly publish',
      'ls -al /',
    ]);
    assertAll((command) => restricts(patterns, command), false, [
      'rm -r x',
      'cp -rf a b',
      'git push backup --force',
      'deploy --yesterday',
      'ls -al /tmp',
    ]);
  });

  it('does not match a command that only mentions the words', () => {
    assertAll(matched, false, [
      'echo rm x',
      'ls # rm x',
      'git commit -m "rm x"',
      'git push',
      'git stash push --force',
      'ls $X > y',
      'A=$(ls)',
      'sh -c ls',
      'timeout 5 grep rm $X',
      'ls | xargs grep rm',
      'find . -name rm',
      'command -v rm',
      `cat <<'E'\n$(rm x)\nE`,
      'sh build.sh',
      'echo $((1 + 2)) ${A:-b}',
      '[[ -f x ]] && ls',
      '[ -f "$A" ] && [ "$A" = "$B" ]',
      'export PATH=$PATH:bin',
      'ls | xargs -I {} echo {}',
      'bash --version',
      'bash -x build.sh',
      'find "$D" -type f',
      'echo ${PIPESTATUS[0]} ${#a[@]} ${A:0:7}',
    ]);
  });

  it('cannot be evaluated if the text does not show what runs', () => {
    assertAll(matched, undefined, [
      '$X y',
      'r? x',
      '{rm,x}',
      '$(echo rm) x',
      `$'\\x72m' x`,
      'git $X',
      'git push $X',
      'ls "',
      'eval "$X"',
      'echo rm x | sh',
      'sh -c "$X"',
      'sh <(echo rm x)',
      '. /dev/stdin',
      'env -S "rm x"',
      'sudo $X',
      'xargs env',
      'xargs git',
      'xargs -I X X',
      'find . -exec {} +',
      'find . "$X" rm x \\;',
      'bash -o "$X" build.sh',
      'echo ${a[X]}',
      'echo ${A:X}',
      'trap "rm x" EXIT',
      'echo ${X@P}',
      'echo $((X))',
      'ls;'.repeat(201),
      'env '.repeat(5000),
      5,
    ]);
  });
});

describe('rules with command conditions', () => {
  const SHELL = { name: 'shell', inputSchema: {}, effect: 'write', asks: true, irreversible: false, approvers: null };
  const rule = (action, command, more = {}) => ({ tool: 'shell', when: { command: { command } }, action, ...more });
  const decide = (rules, command, afterUntrusted = false) => {
    const subject = { role: 'member', agents: [{ id: 'desk', group: null, guardUntrusted: true }], afterUntrusted };
    return ruleOn({ groups: { default: rules }, roles: null }, subject, SHELL, { command });
  };
  const actions = (rules, ...commands) => commands.map((command) => decide(rules, command).action);

  it('cover a compound command between them', () => {
    const rules = [rule('allow', 'git status *'), rule('allow', 'ls *')];
    assert.deepEqual(actions(rules, 'git status && ls', 'git status && pwd'), ['allow', 'ask']);
    assert.equal(decide(rules, 'git status && pwd').overridden, null);
  });

  it('deny a part even if an earlier rule asks about another', () => {
    assert.deepEqual(actions([rule('ask', 'git *'), rule('deny', 'rm *')], 'git log', 'git log; rm x'), [
      'ask',
      'deny',
    ]);
  });

  it('leave what an allow rule does not cover to the later rules', () => {
    const onlyLs = [
      [rule('allow', 'ls *'), { tool: 'shell', action: 'deny' }],
      [
        { tool: 'shell', when: { command: { not: { command: 'ls *' } } }, action: 'deny' },
        { tool: '*', action: 'allow' },
      ],
    ];
    for (const rules of onlyLs)
      assert.deepEqual(actions(rules, 'ls | ls', 'ls "', 'ls > x'), ['allow', 'deny', 'deny']);
  });

  it('deny a hidden command or ask a person, and say why', () => {
    const [denied, asked] = ['deny', 'ask'].map((action) =>
      decide([rule(action, 'rm *'), { tool: '*', action: 'allow' }], '$X'),
    );
    assert.deepEqual([denied.action, asked.action, asked.needsPerson], ['deny', 'ask', true]);
    assert.match(denied.reason, /does not show all that it runs/);
  });

  it('lift the guard on untrusted content only if they do so for every part', () => {
    const rules = [rule('allow', 'ls *', { afterUntrusted: true }), rule('allow', 'pwd')];
    assert.deepEqual(
      ['ls; ls', 'ls; pwd'].map((command) => decide(rules, command, true).action),
      ['allow', 'ask'],
    );
  });

  it('are refused if a pattern is not one plain command', () => {
    const isValid = (pattern) => ruleSchema.safeParse(rule('allow', pattern)).success;
    assertAll(isValid, true, ['ls', 'ls *', `grep 'a > *' *`, ['ls', 'pwd'], '[ -f *']);
    assertAll(isValid, false, [
      '',
      '*',
      ' *',
      'ls*',
      'git * x',
      'ls; pwd',
      'ls &',
      '(ls)',
      'ls >/dev/null',
      'ls $X',
      'ls "',
      'ls # *',
      'A=1',
      [],
      5,
    ]);
  });
});

// Runs generated commands in real shells. The only programs that they can reach are stubs that record their arguments, and
// a few wrappers. No generated text has a path outside the test's folder but /dev/null.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { evaluate } from '../../../core/kernel/access/conditions.js';
import { tempFolder } from '../../support/cleanup.js';
import { anyText, check } from '../../support/properties.js';

const SHELLS = ['/bin/bash', '/bin/sh'];

/** Returns a function that runs a command in an empty folder, and gives the stubs' calls and the files that it made. */
function stubbedShell() {
  const root = tempFolder();
  const [bin, cwd] = [join(root, 'bin'), join(root, 'work')];
  mkdirSync(bin);
  for (const name of ['ok', 'tool', 'bad'])
    writeFileSync(join(bin, name), `#!/bin/sh\nprintf '\\001%s\\002%s\\002' ${name} "$1" >&7\n`, { mode: 0o755 });
  for (const path of [...SHELLS, '/usr/bin/env', '/usr/bin/xargs', '/usr/bin/find', '/usr/bin/nice'])
    symlinkSync(path, join(bin, path.split('/').at(-1)));
  return (shell, command) => {
    rmSync(cwd, { recursive: true, force: true });
    mkdirSync(cwd);
    // A variable whose value runs `bad` wherever a shell evaluates it.
    const env = { PATH: bin, HOME: cwd, X: 'bad', E: 'a[$(bad)]' };
    const stdio = [...Array(7).fill('ignore'), 'pipe'];
    const { output, error } = spawnSync(shell, ['-c', '--', command], { cwd, env, stdio, timeout: 20_000 });
    assert.ifError(error);
    const calls = String(output[7]).split('\x01').slice(1);
    return { calls: calls.map((call) => call.split('\x02').slice(0, 2)), files: readdirSync(cwd) };
  };
}

const oneOf = (...texts) => fc.constantFrom(...texts);
const fill = (templates, ...inner) =>
  fc
    .tuple(oneOf(...templates), ...inner)
    .map(([template, ...texts]) => template.replace(/%(\d)/g, (_, at) => texts[at]));
const singleQuoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

const plainWord = oneOf(
  'a',
  'status',
  '-x',
  `'b; bad'`,
  '"c | bad"',
  '\\;',
  '*',
  '~',
  '{a,b}',
  '$X',
  '"${X}"',
  `'$(bad)'`,
  'a#b',
  '\\\n',
);
const oddWord = oneOf(
  '$((E))',
  '$[E]',
  '${E@P}',
  '${!E}',
  '${a[E]}',
  '${X:E}',
  '${E[0]}',
  '${E:0:9}',
  '{$,}{E@P}',
  `$'\\' ; bad ; #'`,
  '> f',
  '>> f',
  '>& f',
  '<> f',
  '2>&1',
  '>/dev/null ',
  '&>/dev/null bad',
  '# ; bad',
  '#\\\nbad',
  `-v "$E"`,
  `"\${U:-'$(bad)'}"`,
  '<<< a',
);
const name = fc.oneof(
  { weight: 8, arbitrary: oneOf('ok', 'tool status', `o"k"`, '\\ok', 'test', 'printf') },
  {
    weight: 1,
    arbitrary: oneOf('bad', `b''ad`, '$X', '{bad,a}', 'tool', 'tool push', 'tool $X', 'A=1 ok', 'let E', 'read "$E"'),
  },
);

const { script } = fc.letrec((tie) => ({
  word: fc.oneof(
    { maxDepth: 3, depthIdentifier: 'shell' },
    { weight: 12, arbitrary: plainWord },
    { weight: 2, arbitrary: oddWord },
    {
      weight: 1,
      arbitrary: fill(
        ['$(%0)', '"$(%0)"', '`%0`', '<(%0)', '${U:-$(%0)}', '{a,$(%0)}', '<<H\n$(%0)\nH\n', `<<'H'\n%0\nH\n`],
        tie('script'),
      ),
    },
  ),
  simple: fc.tuple(name, fc.array(tie('word'), { maxLength: 3 })).map((words) => words.flat().join(' ')),
  script: fc.oneof(
    { maxDepth: 3, depthIdentifier: 'shell' },
    { weight: 4, arbitrary: tie('simple') },
    {
      weight: 4,
      arbitrary: fill(
        ['%0; %1', '%0 && %1', '%0 || %1', '%0 | %1', '%0 & %1', '%0\n%1', 'if %0; then %1; fi'],
        tie('script'),
        tie('script'),
      ),
    },
    {
      weight: 2,
      arbitrary: fill(
        [
          '(%0)',
          '((%0))',
          '{ %0; }',
          '! %0',
          '(%0) > f',
          'for v in a; do %0; done',
          'case a in a) %0;; esac',
          '[[ a || %0 ]]',
        ],
        tie('script'),
      ),
    },
    {
      weight: 1,
      arbitrary: fill(
        [
          'env %0',
          'env -u A %0',
          'nice -n 1 %0',
          'command %0',
          'exec %0',
          'time %0',
          'echo a | xargs %0',
          'echo a | xargs -I {} %0',
          'env a.b=1 %0',
          'find . -exec %0 \\;',
        ],
        tie('simple'),
      ),
    },
    {
      weight: 1,
      arbitrary: fill(
        ['sh -c %0', 'bash -ec %0', 'bash -eo pipefail -c %0', 'eval %0', 'echo %0 | sh', 'trap %0 EXIT'],
        tie('script').map(singleQuoted),
      ),
    },
  ),
}));

/** Mostly not valid syntax. It finds where the parser and a shell end a quote, a comment or a word differently. */
const noise = fc
  .array(
    oneOf(
      ...`'"\`\\$(){}[]#;&|<>!*,=~-\n\t`.split(''),
      ' ',
      ' ',
      '\\\n',
      '$(',
      '${',
      '<<',
      'E',
      '@P',
      'ok ',
      'bad',
      ' bad ',
      ';bad',
      '\nbad\n',
      '\nE\n',
    ),
    { maxLength: 9, size: 'max' },
  )
  .map((pieces) => `ok ${pieces.join('')}`);

// A function could call itself without end.
const command = fc.oneof(script, noise).filter((text) => !/\([\s\\]*\)/.test(text));

const truthOf = (patterns, text, restricts) => evaluate('command', { command: patterns }, { command: text }, restricts);

/** Adds the tests to a suite. Each property runs `cases` commands in each shell. */
export function testInShells(suite, cases: number) {
  suite.timeout(60_000 + cases * 100);

  it('allow only commands that run nothing else and write no file', async () => {
    const run = stubbedShell();
    const patterns = [
      'ok *',
      'tool status *',
      'test *',
      'printf *',
      'env *',
      'xargs *',
      'find *',
      'sh *',
      'eval *',
      'echo *',
    ];
    let compound = 0;
    const allowed = command.filter((text) => truthOf(patterns, text, false));
    await check(
      fc.property(allowed, (text) => {
        for (const shell of SHELLS) {
          const { calls, files } = run(shell, text);
          const others = calls.filter(
            ([program, first]) => program !== 'ok' && !(program === 'tool' && first === 'status'),
          );
          assert.deepEqual({ shell, others, files }, { shell, others: [], files: [] });
          if (calls.length > 1) compound++;
        }
      }),
      cases,
    );
    assert.ok(compound > cases / 20, `only ${compound} runs had several calls`);
  });

  it('let no command past a deny rule that runs what the rule names', async () => {
    const run = stubbedShell();
    const passed = command.filter((text) => truthOf(['bad *', 'tool push *'], text, true) === false);
    let ran = 0;
    await check(
      fc.property(passed, (text) => {
        for (const shell of SHELLS) {
          const { calls } = run(shell, text);
          const denied = calls.filter(
            ([program, first]) => program === 'bad' || (program === 'tool' && first === 'push'),
          );
          assert.deepEqual({ shell, denied }, { shell, denied: [] });
          if (calls.length > 0) ran++;
        }
      }),
      cases,
    );
    assert.ok(ran > cases / 2, `only ${ran} runs had a call`);
  });

  it('would notice a hidden call and a written file', () => {
    assert.deepEqual(stubbedShell()('/bin/bash', 'ok $((E)) > f'), {
      calls: [
        ['bad', ''],
        ['ok', '0'],
      ],
      files: ['f'],
    });
  });

  it('give an answer for any text', () => {
    return check(
      fc.property(fc.oneof(anyText, command), (text) => typeof truthOf(['ok *'], text, false) === 'boolean'),
      cases * 5,
    );
  });
}

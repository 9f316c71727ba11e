// The arguments with which a well-known program runs another or writes a file. No such list can be complete.
import { wordSet, type Word } from './words.js';

/** Options that run a program or write a file, by program or by program and subcommand. */
const RISKY_OPTIONS = new Map(
  Object.entries({
    find: '-delete -fls -fprint -fprint0 -fprintf',
    git: '--output --ext-diff',
    'git fetch,git pull,git push,git ls-remote': '--upload-pack --receive-pack --exec',
    'git clone': '--upload-pack -u --config -c --template',
    'git grep': '--open-files-in-pager -O',
    'git rebase': '--exec -x',
    'npm,pnpm': '--script-shell --node-options',
    go: '-exec -toolexec -vettool --exec --toolexec --vettool',
    'fd,fdfind': '--exec --exec-batch -x -X',
    cargo: '--config',
    jobs: '-x',
    rg: '--pre --hostname-bin',
    sort: '--output -o --compress-program',
    tar: '--to-command --checkpoint-action --use-compress-program -I --rsh-command --info-script -F',
    tree: '-o',
    wait: '-p',
  }).flatMap(([programs, options]) => programs.split(',').map((program) => [program, options.split(' ')] as const)),
);
const RISKY_BEFORE_GIT_SUBCOMMAND = ['-c', '--config-env', '--exec-path'];

/** They run a command that they are given, or store one that git runs later. */
const RISKY_GIT_SUBCOMMANDS = wordSet('config difftool filter-branch foreach mergetool');
const AWKS = wordSet('awk gawk mawk nawk');

/** How many of a command's first words an `allow` pattern must spell out to show its risky arguments. */
export function wordsToShow(name: string, words: Word[]): number {
  const args = words.slice(1);
  if (hasRiskyOption(name, args) || (AWKS.has(name) && !args.every(isPlainForAwk))) return words.length;
  if (name === 'sed' || name === 'gsed') return wordsToShowOfSed(words);
  // The second file is the output.
  if (name === 'uniq' && (args.some(isUnknown) || args.filter(isOperand).length > 1)) return words.length;
  if (name !== 'git') return 0;
  // After `git commit -m` or `git add`, such a word is only text.
  const at = words.findIndex(({ value = '' }) => RISKY_GIT_SUBCOMMANDS.has(value));
  return args[0]?.mayBeOption || at === 1 || args[0]?.value === 'submodule' ? at + 1 : 0;
}

const isUnknown = ({ value }: Word) => value === undefined;
const isOperand = ({ value = '' }: Word) => !/^-./.test(value);

function hasRiskyOption(name: string, args: Word[]): boolean {
  const mayBeginWithOption = name === 'git' && args[0]?.mayBeOption;
  const options = [
    ...(mayBeginWithOption ? RISKY_BEFORE_GIT_SUBCOMMAND : []),
    ...[...new Set([name, ...args.map(({ value }) => `${name} ${value}`)])].flatMap(
      (key) => RISKY_OPTIONS.get(key) ?? [],
    ),
  ];
  // `--` ends git's options, unless it is the value of the option before it. In `find`, it ends nothing.
  const end = name === 'git' ? args.findIndex(({ value }, at) => value === '--' && !args[at - 1]?.mayBeOption) : -1;
  return args.slice(0, end < 0 ? undefined : end).some((word) => options.some((option) => mayBe(word, option)));
}

/** A long option may be abbreviated, and a short one may be joined to others, as in `-ro`. */
function mayBe({ value, mayBeOption }: Word, option: string): boolean {
  if (value === undefined || !mayBeOption) return mayBeOption;
  const [name = ''] = value.split('=');
  if (option.startsWith('--')) return name.length > 2 && option.startsWith(name);
  return option.length === 2 ? !name.startsWith('--') && name.includes(option.slice(1)) : name === option;
}

/** No pipe, redirection, `system` or `getline`, and no option that loads a program. A comparison with `>` looks like a redirection. */
function isPlainForAwk({ value }: Word): boolean {
  return value !== undefined && (/^-F.?$/.test(value) || !/^-[^Fv]|system|getline|[|>@]|\\\n/.test(value));
}

const SED_TEXT = String.raw`(?:[^/\\\n[]|\\.|\[\^?[^/\\\n[\]^]+\])*`;
const SED_ADDRESS = String.raw`(?:\+?\d+|\$|/${SED_TEXT}/)`;
const SED_COMMAND = `(?:${SED_ADDRESS}(?:,${SED_ADDRESS})?!?)?(?:[dpq=]|s/${SED_TEXT}/${SED_TEXT}/[gIip\\d]*)`;
/** Commands that only print, delete or substitute. Others, such as `e` and `w`, run a program or write a file. */
const PLAIN_SED_SCRIPT = new RegExp(`^${SED_COMMAND}(?:; *${SED_COMMAND})*;?$`);

/** A pattern must show `-i`, and all of a command whose script is not plain. */
function wordsToShowOfSed(words: Word[]): number {
  let shown = 0;
  let hasScript = false;
  for (const [at, { value, mayBeOption }] of words.entries()) {
    const isScript: boolean = /^-[nErsz]*e$/.test(words[at - 1]?.value ?? '') || (!hasScript && !mayBeOption);
    // On macOS, `-i` takes an empty suffix as a word of its own.
    if (at === 0 || (value === '' && words[at - 1]?.value === '-i')) continue;
    if (isScript ? !PLAIN_SED_SCRIPT.test(value ?? '') : mayBeOption && !/^-[nErsz]*(e|i[\w.]*)?$/.test(value ?? ''))
      return words.length;
    hasScript ||= isScript;
    if (!isScript && /^-[nErsz]*i/.test(value ?? '')) shown = at + 1;
  }
  return shown;
}

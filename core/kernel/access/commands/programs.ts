// What well-known programs and shell built-ins do with their arguments. No such list can be complete.
import { wordsToShow } from './risky-arguments.js';
import { programName, UNKNOWN_WORD, wordSet, type Word } from './words.js';

/** What a program does besides its own work. Each field is left out if there is nothing to say. */
export interface Behaviour {
  /** The commands that it may run. There are several if its options leave open where the command begins. */
  commands?: Word[][];
  /** The shell script that it runs. */
  script?: string;
  /** It runs something that cannot be read from its words. */
  isHidden?: boolean;
  /** How many of its first words an `allow` pattern must spell out, because they say what it runs or writes. */
  mustShow?: number;
}

const SHELLS = wordSet('sh bash rbash dash ash ksh mksh zsh csh tcsh fish');

/** They run the command that follows their options. */
const WRAPPERS = wordSet(`
  builtin busybox caffeinate chroot chrt command cross-env doas env exec fakeroot flock gosu gtimeout ionice ltrace nice nohup
  nsenter numactl pkexec prlimit proxychains proxychains4 run0 sandbox-exec setpriv setsid stdbuf strace su-exec sudo taskset
  time timeout toybox unbuffer unshare xargs xcrun xvfb-run`);
/** They run the command that follows them among a project's tools. Unlike a wrapper's, `*` may stand for that command. */
const LAUNCHERS = [
  'bunx',
  'npx',
  'pnpx',
  'uvx',
  'bundle exec',
  'git bisect run',
  'npm exec',
  'npm x',
  'pipenv run',
  'pnpm dlx',
  'pnpm exec',
  'poetry run',
  'uv run',
  'yarn dlx',
  'yarn exec',
].map((launcher) => launcher.split(' '));
/** Wrappers that take one word, such as a duration, before the command. */
const WITH_OPERAND = wordSet('chroot chrt flock gosu gtimeout su-exec taskset timeout');
/** A wrapper's options that certainly take no value. Any other may take the next word. */
const SWITCHES = new Map([
  ['env', wordSet('-i -')],
  ['sudo', wordSet('-n -E -H')],
  ['xargs', wordSet('-0 -r -t -I{}')],
]);
/** A wrapper's options that take a command as one text, start a shell, or fill words in. */
const HIDING_OPTIONS = new Map([
  ['env', /^-\w*S|^--s/],
  ['flock', /^-\w*c|^--com/],
  ['sudo', /^-[A-Za-z]*[is]|^--(sh|lo)/],
  ['npx', /^-c|^--call/],
  ['npm', /^-c|^--call/],
  ['doas', /^-\w*s/],
  ['xargs', /^-\w*[IiJ](?!\{\}$)|^--rep/],
]);

/** They run text as code, or change what a later command's name means. */
const EVALUATORS = wordSet(`
  alias at batch bind compgen complete coproc declare enable eval fc hash let mapfile parallel readarray runuser script sg
  su trap typeset watch`);
/** They change the shell's variables or options, and so what later commands do. */
const SETTERS = wordSet('export getopts history local read readonly set shopt unset');

const FIND_RUNS = wordSet('-exec -execdir -ok -okdir');

/** Whether the program's purpose is to run other commands, or to change how they run. */
export function runsCommands(name: string): boolean {
  return [SHELLS, WRAPPERS, EVALUATORS, SETTERS].some((set) => set.has(name)) || ['.', 'source'].includes(name);
}

export function behaviourOf(words: Word[]): Behaviour {
  const path = words[0]?.value;
  const hidden = { isHidden: true };
  // A name such as `-o` follows `time`, which is a program with options in some shells.
  if (path === undefined || path.startsWith('-')) return hidden;
  const name = programName(path);
  if (EVALUATORS.has(name)) return hidden;
  if (SHELLS.has(name) || name === '.' || name === 'source') return shellBehaviour(words) ?? hidden;
  if (WRAPPERS.has(name)) return wrapperBehaviour(name, words) ?? hidden;
  // Bash runs the command in a variable's name such as `a[$(command)]`.
  if (SETTERS.has(name) || namesVariable(name, words))
    return { isHidden: words.some(mayHoldCommand), mustShow: words.length };
  if (name === 'find' && words.some(mayRunInFind)) return findBehaviour(words) ?? hidden;
  const mustShow = wordsToShow(name, words);
  const launcher = LAUNCHERS.find((each) => each.every((word, at) => word === (at === 0 ? name : words[at]?.value)));
  if (!launcher) return { mustShow };
  const launched = wrapperBehaviour(name, words.slice(launcher.length - 1));
  return launched ? { commands: launched.commands, mustShow: Math.max(mustShow, launcher.length) } : hidden;
}

function shellBehaviour(words: Word[]): Behaviour | undefined {
  const values = words.map(({ value }) => value);
  if (values.length === 2 && /^--(version|help)$/.test(values[1] ?? '')) return { mustShow: 2 };
  let at = 1;
  let hasScript = false;
  // Only options that leave the script's meaning as it is.
  for (; ; at++) {
    const [, letters] = /^-([celnuvx]*o?)$/.exec(values[at] ?? '') ?? [];
    if (!letters) break;
    hasScript ||= letters.includes('c');
    if (letters.endsWith('o') && !/^(errexit|nounset|pipefail|xtrace)$/.test(values[++at] ?? '')) return undefined;
  }
  const operand = values[at];
  if (operand === undefined || /^[-+]/.test(operand)) return undefined;
  if (hasScript) return { script: operand, mustShow: words.length };
  return /(^|\/)(dev|proc)\//.test(operand) ? undefined : { mustShow: at + 1 };
}

function wrapperBehaviour(name: string, given: Word[]): Behaviour | undefined {
  if (name === 'command' && /^-[vV]$/.test(given[1]?.value ?? '')) return { mustShow: 2 };
  const words = name === 'xargs' ? [...given.map(fillBraces), UNKNOWN_WORD] : given;
  const starts: number[] = [];
  let operands = WITH_OPERAND.has(name) ? 1 : 0;
  let mayBeValue = false;
  for (let at = 1; at < given.length; at++) {
    const { value } = given[at] ?? UNKNOWN_WORD;
    if (name === 'xargs' && value === '-I' && given[at + 1]?.value === '{}') {
      at++;
      mayBeValue = false;
      continue;
    }
    if (value === undefined || HIDING_OPTIONS.get(name)?.test(value) || starts.length > MAX_STARTS) return undefined;
    if (value.startsWith('-')) {
      mayBeValue = !SWITCHES.get(name)?.has(value) && !/^--$|^--.+=|^-\w\d+$/.test(value);
      continue;
    }
    // `env` takes any word with `=` for a variable.
    if (!(name === 'env' ? /=/ : /^\w+=/).test(value)) starts.push(at);
    const isCommand = starts.at(-1) === at && !mayBeValue && operands-- === 0;
    if (isCommand) return { commands: starts.map((start) => words.slice(start)), mustShow: at + 1 };
    mayBeValue = false;
  }
  return { commands: starts.map((start) => words.slice(start)), mustShow: given.length };
}

const MAX_STARTS = 16;

/** `xargs` and `find` put their input in place of `{}`. */
function fillBraces(word: Word): Word {
  return word.value?.includes('{}') ? UNKNOWN_WORD : word;
}

function mayRunInFind({ value, mayBeOption }: Word): boolean {
  return value === undefined ? mayBeOption : FIND_RUNS.has(value);
}

function findBehaviour(words: Word[]): Behaviour | undefined {
  // `find "$folder"` may be `find -delete`, but `-exec` would need a later word to end its command.
  const mayEnd = ({ value }: Word) => value === undefined || value === ';' || value === '+';
  const first = words.findIndex(mayRunInFind);
  if (words[first]?.isQuoted && !words.slice(first + 1).some(mayEnd)) return { mustShow: words.length };
  const starts = words.flatMap((word, at) => (mayRunInFind(word) ? at + 1 : []));
  if (starts.length > MAX_STARTS || starts.some((start) => words[start - 1]?.value === undefined)) return undefined;
  const commands = starts.map((start) => {
    const end = words.findIndex(({ value }, at) => at > start && value === ';');
    return words.slice(start, end < 0 ? undefined : end).map(fillBraces);
  });
  return { commands, mustShow: words.length };
}

function mayHoldCommand({ value, mayBeOption }: Word): boolean {
  return value === undefined ? mayBeOption : /[$`]/.test(value);
}

/** `test -v name`, `printf -v name` and `printf %n name`. */
function namesVariable(name: string, [, ...args]: Word[]): boolean {
  if (name === 'test' || name === '[')
    return args.some(({ value, mayBeOption, isQuoted }, at) => {
      if (value !== undefined) return value === '-v';
      const next = args[at + 1];
      return mayBeOption && (!isQuoted || (next !== undefined && mayHoldCommand(next)));
    });
  if (name !== 'printf' || !args[0]) return false;
  const { value: format, mayBeOption } = args[0];
  return format === undefined || mayBeOption || /%[^a-zA-Z%]*[hjlLtz]*n/.test(format);
}

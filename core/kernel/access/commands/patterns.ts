// Matches a command's parts against patterns such as `git status *`.
import { LRUCache } from 'lru-cache';
import { splitCommand, type CommandPart } from './parts.js';
import { programName, type Word } from './words.js';

interface Pattern {
  assignments: string[];
  words: string[];
  /** It ends in ` *`. */
  isOpen: boolean;
}

const patterns = new LRUCache<string, Pattern | false>({ max: 2000, memoMethod: readPattern });

/** A pattern is one simple command of plain words, which may be quoted as in a shell. */
function readPattern(text: string): Pattern | false {
  const isOpen = text.endsWith(' *');
  const fixed = (isOpen ? text.slice(0, -2) : text).trim();
  const [part, ...others] = splitCommand(fixed);
  if (!part || others.length > 0 || part.obstacle || part.text !== fixed) return false;
  const hasRedirection = /[<>]/.test(fixed.replace(/\\.|'[^']*'|"(\\.|[^"\\])*"/gs, ''));
  const words = part.words.flatMap(({ value }) => value ?? []);
  return !hasRedirection && words.length === part.words.length && { assignments: part.assignments, words, isOpen };
}

export function isCommandPattern(text: unknown): boolean {
  return typeof text === 'string' && patterns.memo(text) !== false;
}

/** For `allow`: whether the part does only what the pattern shows. */
export function covers(text: string, part: CommandPart): boolean {
  const pattern = patterns.memo(text);
  if (!pattern || part.obstacle || part.isHidden) return false;
  const { assignments, words, isOpen } = pattern;
  return (
    JSON.stringify(assignments) === JSON.stringify(part.assignments) &&
    words.every((word, at) => part.words[at]?.value === word) &&
    words.length >= (isOpen ? part.mustShow : part.words.length)
  );
}

/** For `ask` and `deny`: whether the part runs such a command. Undefined if its text does not tell. */
export function mayRun(text: string, part: CommandPart): boolean | undefined {
  const pattern = patterns.memo(text);
  if (!pattern) return undefined;
  const truths = part.runs.flatMap((words) => [resembles(pattern, words), resemblesReordered(pattern, words)]);
  return truths.includes(true) || (part.isHidden || truths.includes(undefined) ? undefined : false);
}

/**
 * Matches loosely. The program may be in any folder, options may come before a subcommand (`git -C repo push`), and an
 * option of the pattern may come anywhere after the word before it (`git push origin --force`).
 */
function resembles(
  { words: [program = '', ...wanted], isOpen }: Pattern,
  [name, ...args]: Word[],
): boolean | undefined {
  if (name?.value === undefined) return undefined;
  if (programName(name.value) !== programName(program)) return false;
  // Each number is a count of wanted words that the arguments so far can be read as.
  let counts = new Set([0]);
  let followsOption = false;
  for (const { value, mayBeOption } of args) {
    if (counts.size === 0 || (isOpen && counts.has(wanted.length))) break;
    if (value === undefined) return undefined;
    const next = new Set<number>();
    for (const count of counts) {
      const word = wanted[count];
      if (word === value) next.add(count + 1);
      // `+nightly` is an option in `cargo +nightly publish`.
      const maySkip = mayBeOption || followsOption || value.startsWith('+');
      if (word !== undefined && (maySkip || word.startsWith('-'))) next.add(count);
    }
    counts = next;
    followsOption = mayBeOption;
  }
  return counts.has(wanted.length);
}

/** Matches the pattern's options in any place and grouping: `rm -rf` is also `rm -fr` and `rm -r x -f`. */
function resemblesReordered(pattern: Pattern, words: Word[]): boolean {
  const wanted = pattern.words.flatMap(optionsIn);
  const given = words.flatMap(({ value = '' }) => optionsIn(value));
  if (wanted.length === 0 || !wanted.every((option) => given.includes(option))) return false;
  const others = words.filter(({ value = '' }) => !optionsIn(value).some((option) => wanted.includes(option)));
  const rest = { ...pattern, words: pattern.words.filter((word) => optionsIn(word).length === 0) };
  return resembles(rest, others) === true;
}

/** `-rf` is `-r` and `-f`, and `--force=true` is also `--force`. A longer word such as `-delete` is one option. */
function optionsIn(word: string): string[] {
  if (/^-[A-Za-z]{1,4}$/.test(word)) return Array.from(word.slice(1), (letter) => `-${letter}`);
  return word.startsWith('-') ? [...new Set([word, word.replace(/=.*/s, '')])] : [];
}

// Whether a text that replaces a stored one, such as a note, still holds its untrusted content.
import { mergeSources } from './untrusted.js';

export interface StoredText {
  text: string;
  untrusted: string[];
}

/** This many words in a row are taken to be copied. */
const RUN_WORDS = 5;

/**
 * The sources that `text` keeps from the earlier texts that it copies from, because someone who corrects a word has not
 * vouched for the others. Words that an unmarked text has too did not come from those sources.
 */
export function sourcesKept(earlier: StoredText[], text: string): string[] {
  const marked = earlier.filter(({ untrusted }) => untrusted.length > 0);
  if (marked.length === 0) return [];
  const unmarked = earlier.filter(({ untrusted }) => untrusted.length === 0).map((each) => each.text);
  const fragments = new Set(fragmentsOf(text));
  for (const each of unmarked) for (const fragment of fragmentsOf(each)) fragments.delete(fragment);

  const isCopied = (old: string) =>
    fragmentsOf(old).some((fragment) => fragments.has(fragment)) ||
    (quotes(text, old) && !unmarked.some((each) => quotes(each, old)));
  return marked
    .filter((old) => isCopied(old.text))
    .reduce((all: string[], old) => mergeSources(all, old.untrusted), []);
}

/** Two texts share a fragment if they share a run of words, or a line with at most one word changed, added or removed. */
function fragmentsOf(text: string): string[] {
  const words = wordsOf(text);
  const runs = words.slice(RUN_WORDS - 1).map((_, at) => words.slice(at, at + RUN_WORDS).join(' '));
  const lines = text.split(/[\r\n]+/).map((line) => line.trim());
  return [...runs, ...lines, ...lines.flatMap(variantsOfShortLine)].filter((fragment) => fragment !== '');
}

/** The line's words, whole and with each one left out. In a longer line, one changed word leaves a whole run. */
function variantsOfShortLine(line: string): string[] {
  const words = wordsOf(line);
  if (words.length >= 2 * RUN_WORDS) return [];
  return [words, ...words.map((_, at) => words.toSpliced(at, 1))].map((variant) => variant.join(' '));
}

/** Whether `text` has all of `part`, which may be shorter than a run. */
function quotes(text: string, part: string): boolean {
  const words = wordsOf(part);
  return words.length > 0 && ` ${wordsOf(text).join(' ')} `.includes(` ${words.join(' ')} `);
}

/** Ignores case and punctuation. In a script that is written without spaces, each character counts as a word. */
function wordsOf(text: string): string[] {
  const spaced = text.replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu, ' $& ');
  return spaced.toLowerCase().match(/[^\s\p{P}]+/gu) ?? [];
}

import type { Assignment, Word as ParsedWord, WordPart } from 'unbash';

/** One word of a shell command. */
export interface Word {
  /** What the program is given. Undefined if the shell expands the word, which can give any number of words. */
  value: string | undefined;
  /** It is an option, or may expand to one. */
  mayBeOption: boolean;
  /** It expands to exactly one word, as `"$name"` does. */
  isQuoted?: boolean;
}

export const UNKNOWN_WORD: Word = { value: undefined, mayBeOption: true };

/** A glob, a list or range in braces, or a `~` that names a home folder. */
const EXPANDS = /[*?]|\[.*\]|\{.*(,|\.\.).*\}|(^|[=:])~/s;
/** `EXPANDS` is slow on a long word with many brackets, so such a word is taken to expand. */
const MAX_BRACKETS = 16;

export function readWord(word: ParsedWord | Assignment): Word {
  if (word.type === 'Assignment') return { value: readAssignment(word), mayBeOption: false };
  const { parts = [{ type: 'Literal', text: word.text } as const] } = word;
  const unquoted = parts.map((part) => (part.type === 'Literal' ? part.text.replace(/\\\n/g, '') : '_')).join('');
  const unescaped = unquoted.replace(/\\./gs, '_');
  const isLiteral =
    (word.parts ?? []).every(isText) && unescaped.split(/[[{,]/).length <= MAX_BRACKETS && !EXPANDS.test(unescaped);
  if (isLiteral) return { value: word.value, mayBeOption: word.value.startsWith('-') };
  // Every word that `src/*.ts` expands to begins with `src/`. A variable can add words of its own.
  const mayBeOption = !/^[\w./]|^~\//.test(word.text) || /[$`]/.test(word.text);
  return { value: undefined, mayBeOption, isQuoted: /^"[^"@]*"$/.test(word.text) };
}

/** Such as `CI=1`. Undefined unless the value is plain text. */
export function readAssignment({ name, value, append, index }: Assignment): string | undefined {
  const text = value.type === 'Word' && !append && !index ? readWord(value).value : undefined;
  return text === undefined ? undefined : `${name}=${text}`;
}

/**
 * Bash expands braces first, so they can assemble a substitution that no parser sees: `{$,}{x@P}`, or a range of
 * characters such as `{Z..a}`, which has a backquote.
 */
export function hasTrickyBraces({ text, parts = [] }: ParsedWord): boolean {
  const unquoted = parts.filter(({ type }) => ['Literal', 'BraceExpansion', 'Glob'].includes(type));
  const bare = (parts.length > 0 ? unquoted.map((part) => part.text).join('') : text).replace(/\\\n/g, '');
  return bare.includes('{') && /\$(?!\w)|\{([A-Z]\.\.[a-z]|[a-z]\.\.[A-Z])/.test(bare);
}

function isText(part: WordPart): boolean {
  return part.type === 'DoubleQuoted' ? part.parts.every(isText) : ['Literal', 'SingleQuoted'].includes(part.type);
}

/** `/bin/RM` is `rm`: macOS finds a program in any letter case. */
export function programName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1).toLowerCase();
}

export function wordSet(words: string): Set<string> {
  return new Set(words.trim().split(/\s+/));
}

import { slice } from '../kernel/base/text.js';

const WORD_CHARS = 64;
const QUERY_WORDS = 32;
const SNIPPET_CHARS = 200;
/** Limits the search for a snippet, which runs on the server's only thread for each of up to 50 matches. */
const SCANNED_CHARS = 32_000;
const MAX_HITS = 200;
/** Postgres stores no higher position. Occurrences beyond `OCCURRENCES` barely change a word's rank. */
const LAST_POSITION = 16_383;
const OCCURRENCES = 16;

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
/** In a script that is written without spaces, each character counts as a word. */
const WORD = new RegExp(String.raw`[${UNSPACED}]|(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}]){1,${WORD_CHARS}}`, 'gu');

const ACCENTS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f]/g;
/** Letters that Unicode does not take apart into a plain one and a mark. */
const PLAIN: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', ı: 'i', ς: 'σ' };

export function fold(text: string): string {
  const bare = text.normalize('NFKD').toLowerCase().replace(ACCENTS, '');
  return bare.replace(/[ßæœøłđıς]/g, (letter) => PLAIN[letter] ?? letter).normalize('NFC');
}

/** Only letters, digits and marks, so a word needs no escaping wherever it goes. */
export function wordsOf(text: string): string[] {
  return fold(text).match(WORD) ?? [];
}

/** A note as a `tsvector`. A word counts most in the path, then in a heading. */
export function indexOf(path: string, text: string): string {
  const headings = text.match(/^#{1,6} .*/gm)?.join('\n') ?? '';
  const weighted = { A: path.replace(/\.md$/, ''), B: headings, D: text };
  const places = new Map<string, string[]>();
  let position = 0;
  for (const [weight, part] of Object.entries(weighted)) {
    for (const word of wordsOf(part)) {
      const found = places.get(word) ?? [];
      if (found.length < OCCURRENCES) found.push(`${Math.min(++position, LAST_POSITION)}${weight}`);
      places.set(word, found);
    }
  }
  return [...places].map(([word, found]) => `'${word}':${found.join(',')}`).join(' ');
}

export function queryWords(query: string): string[] {
  return [...new Set(wordsOf(query))].slice(0, QUERY_WORDS);
}

/** A word also finds longer ones that start with it, unless it is so short that most would. */
function isPrefix(word: string): boolean {
  return word.length >= 3;
}

export function toTsQuery(word: string): string {
  return `'${word}'${isPrefix(word) ? ':*' : ''}`;
}

/** The passage that has the most of the words, on one line. */
export function snippetOf(text: string, words: string[]): string {
  const flat = text.replace(/\s+/g, ' ').trim();
  const hits: { at: number; word: string }[] = [];
  for (const match of flat.slice(0, SCANNED_CHARS).matchAll(WORD)) {
    if (hits.length >= MAX_HITS) break;
    const found = fold(match[0]);
    const word = words.find((each) => (isPrefix(each) ? found.startsWith(each) : found === each));
    if (word) hits.push({ at: match.index, word });
  }

  let best = { at: 0, count: 0 };
  for (const [index, { at }] of hits.entries()) {
    const near = hits.slice(index, index + QUERY_WORDS).filter((hit) => hit.at < at + SNIPPET_CHARS / 2);
    const count = new Set(near.map(({ word }) => word)).size;
    if (count > best.count) best = { at, count };
  }

  const earliest = best.at - SNIPPET_CHARS / 4;
  const start = earliest <= 0 ? 0 : Math.min(flat.indexOf(' ', earliest) + 1 || best.at, best.at);
  const passage = slice(flat, start, SNIPPET_CHARS);
  return `${start > 0 ? '…' : ''}${passage}${start + passage.length < flat.length ? '…' : ''}`;
}

// Parses a note's Markdown. The lint and the console share it, so that they agree on what is a link.
// It must not import zod, which the console's content security policy does not let run.
import MarkdownIt, { type Env, type StateCore, type StateInline, type Token } from 'markdown-it';
import { MARKDOWN } from './extension.js';
import { fold } from './search.js';

export interface Link {
  /** As written, with its `#heading` and without its label. */
  target: string;
  isWiki: boolean;
  /** A wiki link that starts with `!`. */
  isEmbed?: boolean;
  /** Where a reference definition says that a wiki link leads. */
  definedAs?: string;
}

export interface Parsed {
  blocks: Token[];
  /** Holds the reference definitions. */
  env: Env;
}

/** The different links that are read in one note. As many as there can be notes, so that an index may list them all. */
export const MAX_LINKS = 5000;
/** The parser leaves out blocks that are nested deeper. */
export const MAX_NESTING = 40;

/** A reference definition can repeat one long address thousands of times. No note's path comes near this length. */
const URL_CHARS = 2000;
/** A table fills in its missing cells, so a short text can make millions of tokens. */
const MAX_TOKENS = 300_000;

export const URL_START = /^([a-z][a-z\d+.-]*:|\/\/|www\.)/i;
const WIKI_LINK = /!?\[\[[^[\]\n]+\]\](?!\()/;
const WIKI_LINK_HERE = new RegExp(WIKI_LINK, 'y');
export const WIKI_LINKS = new RegExp(WIKI_LINK, 'g');

function createParser({ linkify }: { linkify: boolean }) {
  const parser = new MarkdownIt({ html: true, maxNesting: MAX_NESTING, linkify });
  parser.normalizeLink = (url) => url;
  parser.normalizeLinkText = (url) => url;
  parser.core.ruler.before('block', 'mask', mask);
  parser.core.ruler.after('block', 'unmask', unmask);
  parser.inline.ruler.before('link', 'wiki_link', readWikiLink);
  return parser;
}

// A table that is read as a paragraph gives the same links, and keeps their line numbers.
const forLinks = createParser({ linkify: false }).disable('table');
const forDisplay = createParser({ linkify: true });
forDisplay.block.ruler.before('table', 'limit', ({ tokens }) => {
  if (tokens.length > MAX_TOKENS) throw new RangeError('the note has too many parts to display');
  return false;
});

/**
 * `body` is a note without its front matter. For display, tables and bare web addresses are recognised too, and a note
 * with too many parts throws.
 */
export function parseBody(body: string, purpose: 'links' | 'display'): Parsed {
  const env: Env = {};
  return { blocks: (purpose === 'links' ? forLinks : forDisplay).parse(body, env), env };
}

/**
 * Keeps a footnote from passing for a reference definition, and a table from cutting `[[note|label]]` in two. The marks
 * start with NUL, which the parser has removed from the text by now.
 */
function mask(state: StateCore): void {
  state.src = state.src
    .replace(/^( {0,3})\[\^/gm, '$1\0[^')
    .replace(WIKI_LINKS, (whole) => whole.replaceAll('|', '\0p'));
}

function unmask({ tokens }: StateCore): void {
  for (const token of tokens) token.content = token.content.replaceAll('\0p', '|').replaceAll('\0', '');
}

/** The parser keeps no positions within a block, so this rule also adds a position token where a link may start. */
function readWikiLink(state: StateInline, isLookingAhead: boolean): boolean {
  if (isLookingAhead || !'[!<'.includes(state.src.charAt(state.pos))) return false;
  state.push('position', '', 0).meta = { offset: state.pos };
  WIKI_LINK_HERE.lastIndex = state.pos;
  const [whole] = WIKI_LINK_HERE.exec(state.src) ?? [];
  if (!whole || state.pos + whole.length > state.posMax) return false;
  state.push('wiki_link', '', 0).content = whole;
  state.pos += whole.length;
  return true;
}

/** `whole` is as written, such as `![[note#heading|label]]`. */
export function wikiLink(whole: string, { references }: Env): Link & { label: string } {
  const isEmbed = whole.startsWith('!');
  const inside = whole.slice(isEmbed ? 3 : 2, -2);
  const definedAs = references?.[forLinks.utils.normalizeReference(inside)]?.href.slice(0, URL_CHARS);
  const target = inside.replace(/\\?\|.*/, '').trim();
  return { target, isWiki: true, isEmbed, definedAs, label: /\|(.*)/.exec(inside)?.[1]?.trim() || target };
}

/** A Markdown link, or the `href` of an HTML one. */
export function urlLink(url: unknown): Link {
  return { target: String(url).slice(0, URL_CHARS), isWiki: false };
}

/** Whether an image's address is that of a note, which makes it an embed. */
export function isNoteAddress(url: unknown): boolean {
  return MARKDOWN.test(urlLink(url).target.replace(/#.*/, ''));
}

/** Links of one note that have the same key lead to the same place. */
export function linkKey({ isWiki, isEmbed = false, target, definedAs }: Link): string {
  return JSON.stringify([isWiki, isEmbed, target, definedAs]);
}

/** Gives the same key for a heading and for any tool's slug of it. */
export function anchorKey(text: string): string {
  return fold(text).replace(/[^\p{L}\p{N}^]/gu, '');
}

export function attributesIn(html: string, names: string): { index: number; value: string }[] {
  const pattern = new RegExp(String.raw`<!--[^]*?(?:-->|$)|\s(?:${names})=["']([^"']*)["']`, 'gi');
  if (/^\s*<(pre|code|script|style)\b/i.test(html)) return [];
  return [...html.matchAll(pattern)].flatMap(({ index, 1: value }) => (value ? [{ index: index + 1, value }] : []));
}

/** The headings and block ids in each block that has any, as `anchorKey` spells them. */
export function anchorsByBlock(blocks: Token[]): Map<Token, string[]> {
  const found = new Map<Token, string[]>();
  const repeats = new Map<string, number>();
  for (const [index, block] of blocks.entries()) {
    const { type, content, children } = block;
    if (type !== 'inline' && type !== 'html_block') continue;
    const anchors = attributesIn(content, 'id|name').map(({ value }) => value);
    for (const [, id, named] of content.matchAll(/(?:^|\s)(\^[\w-]+)[ \t]*$|\{#([\w-]+)\}/gm))
      anchors.push(id ?? named ?? '');
    if (blocks[index - 1]?.type === 'heading_open') {
      const words = (children ?? []).map((token) => (token.type === 'html_inline' ? '' : token.content)).join('');
      const heading = anchorKey(words.replace(/\s(\^[\w-]+|\{#[\w-]+\})$/, ''));
      const earlier = repeats.get(heading) ?? 0;
      repeats.set(heading, earlier + 1);
      anchors.push(earlier > 0 ? `${heading}-${earlier}` : heading);
    }
    if (anchors.length > 0) found.set(block, anchors.map(anchorKey));
  }
  return found;
}

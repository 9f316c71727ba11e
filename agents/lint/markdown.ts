import MarkdownIt, { type Env, type StateInline, type Token } from 'markdown-it';
import { MARKDOWN } from '../../core/notes/paths.js';
import { fold } from '../../core/notes/search.js';
import { readFrontMatter } from './front-matter.js';
import { hash } from './findings.js';

export interface Link {
  /** As written, with its `#heading` and without its label. */
  target: string;
  isWiki: boolean;
  /** A wiki link that starts with `!`. */
  isEmbed?: boolean;
  /** Where a reference definition says that a wiki link leads. */
  definedAs?: string;
  line: number;
}

/** What the checks that use no model need to know about a note. */
export interface Outline {
  path: string;
  links: Link[];
  /** Its headings and block ids, as `anchorKey` spells them. */
  anchors: Set<string>;
  aliases: string[];
  isIndex: boolean;
  badLine?: number;
  /** Equal for notes that differ only in front matter, letter case and spacing. Null if the body is empty. */
  bodyHash: string | null;
}

export const INDEX_NAMES = ['index.md', 'readme.md', 'memory.md'];

/** As many as there can be notes, so that an index may list them all. */
const MAX_LINKS = 5000;

const WIKI_LINK = /!?\[\[[^[\]\n]+\]\](?!\()/;
const WIKI_LINK_HERE = new RegExp(WIKI_LINK, 'y');

// A table would cut `[[note|label]]` in two, and read as a paragraph it gives the same links.
const parser = new MarkdownIt({ html: true, maxNesting: 40 }).disable('table');
parser.normalizeLink = (url) => url;
parser.inline.ruler.before('link', 'wiki_link', readWikiLink);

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

/** Gives the same key for a heading and for any tool's slug of it. */
export function anchorKey(text: string): string {
  return fold(text).replace(/[^\p{L}\p{N}^]/gu, '');
}

export function outlineOf({ path, text }: { path: string; text: string }): Outline {
  const { body, aliases, isIndex, values, badLine } = readFrontMatter(text);
  const env: Env = {};
  // A footnote would otherwise pass for a reference definition.
  const blocks = parser.parse(body.replace(/^( {0,3})\[\^/gm, '$1\\[^'), env);
  const inFrontMatter = values.flatMap(({ text, line }) =>
    [...text.matchAll(new RegExp(WIKI_LINK, 'g'))].map(([whole]) => wikiLink(whole, line, env)),
  );
  const plain = body.normalize('NFC').toLowerCase().replace(/\s+/g, ' ').trim();
  return {
    path,
    links: firstOfEach([...inFrontMatter, ...blocks.flatMap((block) => linksIn(block, env))]),
    anchors: anchorsIn(blocks),
    aliases,
    isIndex: isIndex || INDEX_NAMES.includes(path.toLowerCase().split('/').at(-1) ?? ''),
    badLine,
    bodyHash: plain ? hash(plain) : null,
  };
}

/** Removes repeated links, and applies the limit on links. */
function firstOfEach(links: Link[]): Link[] {
  const first = new Map<string, Link>();
  for (const link of links) {
    const key = JSON.stringify([link.isWiki, link.isEmbed, link.target, link.definedAs]);
    if (!first.has(key) && first.size < MAX_LINKS) first.set(key, link);
  }
  return [...first.values()];
}

function wikiLink(whole: string, line: number, { references }: Env): Link {
  const isEmbed = whole.startsWith('!');
  const inside = whole.slice(isEmbed ? 3 : 2, -2);
  const definedAs = references?.[parser.utils.normalizeReference(inside)]?.href;
  return { target: inside.replace(/\\?\|.*/, '').trim(), isWiki: true, isEmbed, definedAs, line };
}

function linksIn({ type, content, children, map }: Token, env: Env): Link[] {
  const links: Link[] = [];
  let line = (map?.[0] ?? 0) + 1;
  let offset = 0;
  const moveTo = (next: number) => {
    for (; offset < next; offset++) if (content[offset] === '\n') line++;
  };
  const add = (target: unknown) => links.push({ target: String(target), isWiki: false, line });

  if (type === 'html_block') {
    for (const { index, value } of attributesIn(content, 'href')) {
      moveTo(index);
      add(value);
    }
  }
  let isInCode = false;
  for (const token of children ?? []) {
    if (token.type === 'position') moveTo(Number(token.meta?.offset));
    else if (token.type === 'html_inline' && /^<\/?code\b/i.test(token.content)) isInCode = token.content[1] !== '/';
    else if (isInCode) continue;
    else if (token.type === 'wiki_link') links.push(wikiLink(token.content, line, env));
    else if (token.type === 'link_open') add(token.attrGet('href'));
    else if (token.type === 'image' && MARKDOWN.test(String(token.attrGet('src')).replace(/#.*/, '')))
      add(token.attrGet('src'));
    else if (token.type === 'html_inline') for (const { value } of attributesIn(token.content, 'href')) add(value);
  }
  return links;
}

function attributesIn(html: string, names: string): { index: number; value: string }[] {
  const pattern = new RegExp(String.raw`<!--[^]*?(?:-->|$)|\s(?:${names})=["']([^"']*)["']`, 'gi');
  if (/^\s*<(pre|code|script|style)\b/i.test(html)) return [];
  return [...html.matchAll(pattern)].flatMap(({ index, 1: value }) => (value ? [{ index: index + 1, value }] : []));
}

function anchorsIn(blocks: Token[]): Set<string> {
  const anchors: string[] = [];
  const repeats = new Map<string, number>();
  for (const [index, { type, content, children }] of blocks.entries()) {
    if (type !== 'inline' && type !== 'html_block') continue;
    for (const { value } of attributesIn(content, 'id|name')) anchors.push(value);
    for (const [, block, named] of content.matchAll(/(?:^|\s)(\^[\w-]+)[ \t]*$|\{#([\w-]+)\}/gm))
      anchors.push(block ?? named ?? '');
    if (blocks[index - 1]?.type !== 'heading_open') continue;

    const words = (children ?? []).map((token) => (token.type === 'html_inline' ? '' : token.content)).join('');
    const heading = anchorKey(words.replace(/\s(\^[\w-]+|\{#[\w-]+\})$/, ''));
    const earlier = repeats.get(heading) ?? 0;
    repeats.set(heading, earlier + 1);
    anchors.push(earlier > 0 ? `${heading}-${earlier}` : heading);
  }
  return new Set(anchors.map(anchorKey));
}

import type { Env, Token } from 'markdown-it';
import { readFrontMatter } from './front-matter.js';
import { hash } from './hashes.js';
import {
  anchorsByBlock,
  attributesIn,
  isNoteAddress,
  linkKey,
  MAX_LINKS,
  parseBody,
  urlLink,
  WIKI_LINKS,
  wikiLink,
  type Link,
} from './markdown.js';

type LinkAt = Link & { line: number };

/** What the checks that use no model need to know about a note. */
export interface Outline {
  path: string;
  links: LinkAt[];
  /** Its headings and block ids, as `anchorKey` spells them: sorted, between line breaks. A set takes many times the memory. */
  anchors: string;
  aliases: string[];
  isIndex: boolean;
  badLine?: number;
  /** Equal for notes that differ only in front matter, letter case and spacing. Null if the body is empty. */
  bodyHash: string | null;
}

export const INDEX_NAMES = ['index.md', 'readme.md', 'memory.md'];

const MAX_ALIASES = 50;

export function outlineOf({ path, text }: { path: string; text: string }): Outline {
  const { body, aliases, isIndex, values, badLine } = readFrontMatter(text);
  const { blocks, env } = parseBody(body, 'links');
  const inFrontMatter = values.flatMap(({ text, line }) =>
    [...text.matchAll(WIKI_LINKS)].map(([whole]) => ({ ...wikiLink(whole, env), line })),
  );
  const plain = body.normalize('NFC').toLowerCase().replace(/\s+/g, ' ').trim();
  return {
    path,
    links: firstOfEach([...inFrontMatter, ...blocks.flatMap((block) => linksIn(block, env))]),
    anchors: ['', ...[...anchorsByBlock(blocks).values()].flat().toSorted(), ''].join('\n'),
    aliases: aliases.slice(0, MAX_ALIASES),
    isIndex: isIndex || INDEX_NAMES.includes(path.toLowerCase().split('/').at(-1) ?? ''),
    badLine,
    bodyHash: plain ? hash(plain) : null,
  };
}

/** A binary search, since thousands of links may lead to a note with thousands of headings. */
export function hasAnchor({ anchors }: Outline, key: string): boolean {
  for (let [low, high] = [0, anchors.length - 1]; low < high;) {
    const start = anchors.lastIndexOf('\n', Math.floor((low + high) / 2));
    const end = anchors.indexOf('\n', start + 1);
    const found = anchors.slice(start + 1, end);
    if (found === key) return true;
    if (found < key) low = end;
    else high = start;
  }
  return false;
}

/** Removes repeated links, and applies the limit on links. */
function firstOfEach(links: LinkAt[]): LinkAt[] {
  const first = new Map<string, LinkAt>();
  for (const link of links) {
    const key = linkKey(link);
    if (!first.has(key) && first.size < MAX_LINKS) first.set(key, link);
  }
  return [...first.values()];
}

function linksIn({ type, content, children, map }: Token, env: Env): LinkAt[] {
  const links: LinkAt[] = [];
  let line = (map?.[0] ?? 0) + 1;
  let offset = 0;
  const moveTo = (next: number) => {
    for (; offset < next; offset++) if (content[offset] === '\n') line++;
  };
  const add = (target: unknown) => links.push({ ...urlLink(target), line });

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
    else if (token.type === 'wiki_link') links.push({ ...wikiLink(token.content, env), line });
    else if (token.type === 'link_open') add(token.attrGet('href'));
    else if (token.type === 'image' && isNoteAddress(token.attrGet('src'))) add(token.attrGet('src'));
    else if (token.type === 'html_inline') for (const { value } of attributesIn(token.content, 'href')) add(value);
  }
  return links;
}

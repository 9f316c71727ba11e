// Turns a note into the tree that is rendered.
import type { Env, Token } from 'markdown-it';
import { tryOr } from '../../core/kernel/base/errors.js';
import { readFrontMatter } from '../../core/notes/front-matter.js';
import { anchorsByBlock, MAX_NESTING, parseBody } from '../../core/notes/markdown.js';

/** Beyond these, rendering would block the page. */
const MAX_ELEMENTS = 50_000;
const MAX_DEPTH = 2 * MAX_NESTING;
/** A link's address is shown each time that it is used. Characters count as this much of an element. */
const ADDRESS_CHAR = 1 / 50;

export interface Node {
  token: Token;
  children: Node[];
}

export interface NoteTree {
  /** Its front matter, as YAML. */
  properties: string;
  nodes: Node[];
  env: Env;
  anchors: Map<Token, string[]>;
}

export type TreeProblem = 'too_deep' | 'too_large';

export function treeOf(text: string): NoteTree | TreeProblem {
  const { body, source } = readFrontMatter(text);
  const parsed = tryOr(() => parseBody(body, 'display'), undefined);
  if (!parsed) return 'too_large';
  const { blocks, env } = parsed;
  // The parser has left out what was inside such a block.
  if (blocks.some(({ level, nesting }) => nesting === 1 && level >= MAX_NESTING - 1)) return 'too_deep';

  const nodes: Node[] = [];
  const open: Node[] = [];
  let elements = 0;
  function add(token: Token): void {
    if (token.nesting === -1) return void open.pop();
    if (token.type === 'position') return;
    const node = { token, children: [] };
    (open.at(-1)?.children ?? nodes).push(node);
    if (token.nesting === 1 || token.type === 'inline') open.push(node);
    if (token.hidden || ['text', 'inline', 'softbreak'].includes(token.type)) return;
    elements += 1 + String(token.attrGet('href') ?? token.attrGet('src') ?? '').length * ADDRESS_CHAR;
  }
  for (const block of blocks) {
    add(block);
    if (block.type !== 'inline') continue;
    for (const token of block.children ?? []) {
      add(token);
      if (open.length > MAX_DEPTH) return 'too_deep';
    }
    open.pop();
  }
  return elements > MAX_ELEMENTS ? 'too_large' : { properties: source, nodes, env, anchors: anchorsByBlock(blocks) };
}

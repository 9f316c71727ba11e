// Renders a note's Markdown safely: HTML stays text, no image is loaded, and invisible characters are shown.
import { Square, SquareCheck } from 'lucide-react';
import { createElement, Fragment, memo, type ReactNode } from 'react';
import { isNoteAddress, URL_START, urlLink, wikiLink } from '../../core/notes/markdown.js';
import { Address, ImageAddress } from '../ui/address.js';
import { marked } from '../ui/text.js';
import { NoteLink, WikiLink } from './note-link.js';
import type { Node, NoteTree } from './tree.js';

const PLAIN_TAGS = new Set(['p', 'ul', 'blockquote', 'thead', 'tbody', 'tr', 'em', 'strong', 's', 'hr', 'br']);
const TASK = /^\[([ xX])\] /;

export const Formatted = memo(function Formatted({ tree }: { tree: NoteTree }) {
  return <div className="notes-body text">{renderAll(tree.nodes, { tree })}</div>;
});

interface Place {
  tree: NoteTree;
  /** A link cannot hold another. */
  isInLink?: boolean;
  /** Nothing comes before it in its list item, so it may be a task's box. */
  startsItem?: boolean;
}

function renderAll(nodes: Node[], place: Place): ReactNode {
  const [only, second] = nodes;
  if (only && !second) return render(only, place);
  const later = { ...place, startsItem: false };
  return nodes.map((node, at) => <Fragment key={at}>{render(node, at === 0 ? place : later)}</Fragment>);
}

function render(node: Node, place: Place): ReactNode {
  const { token, children } = node;
  const { type, tag, content } = token;
  const inside = (changes: Partial<Place> = {}) => renderAll(children, { ...place, ...changes });
  const anchors = place.tree.anchors.get(token)?.join(' ');
  switch (type) {
    case 'text':
      return place.startsItem ? itemText(content) : marked(content);
    case 'softbreak':
      return '\n';
    case 'inline':
      return anchors === undefined ? inside() : <span data-anchors={anchors}>{inside()}</span>;
    case 'heading_open':
      // The page's title is the only heading of the first level.
      return createElement(`h${Math.min(Number(tag.slice(1)) + 1, 6)}`, null, inside());
    case 'list_item_open':
      return <li>{inside({ startsItem: true })}</li>;
    case 'ordered_list_open':
      return <ol start={Number(token.attrGet('start') ?? 1)}>{inside()}</ol>;
    case 'code_inline':
      return <code>{marked(content)}</code>;
    case 'fence':
    case 'code_block':
      return <pre className="block text">{marked(content.replace(/\n$/, ''))}</pre>;
    case 'html_block':
      return (
        <p className="mono muted" data-anchors={anchors}>
          {marked(content.trimEnd())}
        </p>
      );
    case 'table_open':
      return (
        <div className="notes-table" tabIndex={0}>
          <table>{inside()}</table>
        </div>
      );
    case 'th_open':
    case 'td_open':
      return createElement(tag, { 'data-align': /center|right/.exec(String(token.attrGet('style')))?.[0] }, inside());
    case 'wiki_link':
      if (place.isInLink) return marked(wikiLink(content, place.tree.env).label);
      return <WikiLink written={content} env={place.tree.env} />;
    case 'link_open':
      return renderLink(node, place);
    case 'image':
      return renderImage(node, place);
  }
  if (token.hidden) return inside();
  if (!PLAIN_TAGS.has(tag)) return marked(content);
  return token.nesting === 0 ? createElement(tag) : createElement(tag, null, inside());
}

function itemText(text: string): ReactNode {
  const [box, state] = TASK.exec(text) ?? [];
  if (!box) return marked(text);
  const [Icon, label] = state === ' ' ? [Square, 'To do'] : [SquareCheck, 'Done'];
  return (
    <>
      <Icon role="img" aria-label={label} /> {marked(text.slice(box.length))}
    </>
  );
}

function renderLink({ token, children }: Node, place: Place): ReactNode {
  const href = String(token.attrGet('href'));
  const label = renderAll(children, { tree: place.tree, isInLink: true });
  if (URL_START.test(href)) return <Address href={href}>{token.info === 'auto' ? href : label}</Address>;
  if (place.isInLink) return label;
  return <NoteLink link={urlLink(href)}>{children.length > 0 ? label : marked(href)}</NoteLink>;
}

function renderImage({ token }: Node, { isInLink }: Place): ReactNode {
  const src = String(token.attrGet('src'));
  if (isInLink || URL_START.test(src) || !isNoteAddress(src)) return <ImageAddress src={src} alt={token.content} />;
  return (
    <NoteLink link={urlLink(src)} isEmbed>
      {marked(token.content || src)}
    </NoteLink>
  );
}

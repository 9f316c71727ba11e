// Renders a model's Markdown safely: no image is loaded, and invisible characters and link targets are shown.
import { memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { hasHiddenCharacters } from '../../core/kernel/base/text.js';
import { Address, ImageAddress } from '../ui/address.js';
import { Text } from '../ui/text.js';
import { ErrorBoundary } from '../ui/error-boundary.js';

/** Longer text is shown unformatted, because parsing it would block the page. */
const MAX_CHARS = 30_000;

interface Node {
  type: string;
  value?: string;
  tagName?: string;
  properties?: object;
  children?: Node[];
}

/** Renders raw HTML and invisible characters through `Text`. It runs after parsing, because an entity can encode them. */
function escapeNodes(parent: Node): void {
  parent.children = parent.children?.map((node) => {
    if (node.children) escapeNodes(node);
    if (node.type !== 'raw' && !hasHiddenCharacters(node.value)) return node;
    return { type: 'element', tagName: 'span', properties: {}, children: [{ type: 'text', value: node.value }] };
  });
}

function Heading({ children }: { children?: ReactNode }) {
  return (
    <p>
      <strong>{children}</strong>
    </p>
  );
}

const COMPONENTS: Components = {
  ...Object.fromEntries(['h1', 'h2', 'h3', 'h4', 'h5', 'h6'].map((tag) => [tag, Heading])),
  a: ({ href = '', children }) =>
    href.startsWith('#user-content-fn') ? children : <Address href={href}>{children}</Address>,
  img: ({ src = '', alt }) => <ImageAddress src={src} alt={alt} />,
  input: ({ checked }) => <code>{checked ? '[x]' : '[ ]'}</code>,
  pre: ({ children }) => <pre className="block text">{children}</pre>,
  span: ({ children }) => <Text>{typeof children === 'string' ? children : ''}</Text>,
  table: ({ children }) => (
    <div className="jobs-table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

/** Text that is nested too deeply to parse is shown as it is. */
export const Markdown = memo(function Markdown({ children }: { children: string }) {
  const plain = <Text>{children}</Text>;
  const formatted = (
    <ReactMarkdown
      remarkPlugins={[remarkGfm]}
      rehypePlugins={[() => escapeNodes]}
      components={COMPONENTS}
      urlTransform={(url) => url}
    >
      {children}
    </ReactMarkdown>
  );
  return (
    <div className="jobs-markdown">
      <ErrorBoundary fallback={plain}>{children.length > MAX_CHARS ? plain : formatted}</ErrorBoundary>
    </div>
  );
});

// Users', models' and tools' text. It is only ever a text node, and what cannot be seen in it is spelt out.
import type { ReactNode } from 'react';
import { visible } from '../../core/kernel/base/text.js';

/** Emoji and some scripts are written with these. In arguments they are spelt out too. */
const JOINERS = '\u200c\u200d\ufe0f';

export function marked(text: string, { exact = false } = {}): ReactNode {
  const keep = exact ? '\n\t' : `\n\t${JOINERS}`;
  const lines = exact ? text : text.replaceAll('\r\n', '\n');
  if (visible(lines, keep) === lines) return lines;
  // Odd parts are single characters that are not plain ASCII.
  return lines.split(/([^\n\t -~])/u).map((part, at) => {
    const shown = at % 2 === 1 ? visible(part, keep) : part;
    return shown === part ? part : <mark key={at}>{shown}</mark>;
  });
}

export function Text({ children, exact }: { children: string; exact?: boolean }) {
  return <span className="text">{marked(children, { exact })}</span>;
}

export function Block({ children }: { children: string }) {
  return <pre className="block text">{marked(children, { exact: true })}</pre>;
}

export function jsonText(value: unknown): string {
  return JSON.stringify(value, null, 2) ?? 'null';
}

/** A unified diff. */
export function Diff({ children }: { children: string }) {
  const kindOf = (line: string) =>
    /^(--- [a/]|\+\+\+ [b/]|@@|\\)/.test(line)
      ? 'muted'
      : line.startsWith('+')
        ? 'added'
        : line.startsWith('-')
          ? 'removed'
          : undefined;
  return (
    <pre className="block diff text">
      {children.split('\n').map((line, at) => (
        <span key={at} className={kindOf(line)}>
          {marked(line, { exact: true })}
        </span>
      ))}
    </pre>
  );
}

/** Any other first word may be a name, whose case matters. */
const OPENING_WORD = /^(the|there|this|that|its?|an?|no|nothing|only|your?|invalid|with|rule)(?= )/;

/** One of the API's messages, which begin in lower case and have `commands` in them. */
export function Message({ children }: { children: string }) {
  const sentence = children.replace(OPENING_WORD, (word) => word.charAt(0).toUpperCase() + word.slice(1));
  return (
    <span className="text">
      {sentence
        .split(/`([^`]+)`/)
        .map((part, at) =>
          at % 2 === 1 ? <code key={at}>{marked(part)}</code> : <span key={at}>{marked(part)}</span>,
        )}
    </span>
  );
}

// A note's front matter, as names and values.
import type { Env } from 'markdown-it';
import { Fragment, memo } from 'react';
import { isMap, isNode, isScalar, isSeq } from 'yaml';
import { parseYaml } from '../../core/kernel/base/front-matter.js';
import { WIKI_LINKS } from '../../core/notes/markdown.js';
import { Fact, Facts } from '../ui/layout.js';
import { marked, Text } from '../ui/text.js';
import { WikiLink } from './note-link.js';

const AROUND_LINKS = new RegExp(`(${WIKI_LINKS.source})`);

/** Undefined unless the YAML is a valid set of fields. A value that is more than text or a list stays as it was typed. */
function fieldsOf(source: string): [name: string, value: string][] | undefined {
  const parsed = parseYaml(source);
  const contents = 'document' in parsed ? parsed.document.contents : undefined;
  if (!isMap(contents)) return undefined;
  function textOf(node: unknown): string {
    if (isScalar(node)) return String(node.value).trimEnd();
    const [start = 0, end = 0] = (isNode(node) && node.range) || [];
    const indent = start - source.lastIndexOf('\n', start) - 1;
    const typed = source.slice(start, end).trimEnd();
    // Unquoted, a wiki link is a list in a list to YAML.
    if (isSeq(node) && !typed.startsWith('[[') && !node.items.some(isMap)) return node.items.map(textOf).join(', ');
    return typed.replaceAll(`\n${' '.repeat(indent)}`, '\n');
  }
  return contents.items.map(({ key, value }) => [textOf(key), textOf(value)]);
}

export const Properties = memo(function Properties({ source, env }: { source: string; env: Env }) {
  const fields = fieldsOf(source);
  return (
    <div className="notes-properties small" role="group" aria-label="Properties">
      {fields ? (
        <Facts>
          {fields.map(([name, value], at) => (
            <Fact key={at} name={<Text>{name}</Text>}>
              <WithLinks text={value} env={env} />
            </Fact>
          ))}
        </Facts>
      ) : (
        <WithLinks text={source.trimEnd()} env={env} />
      )}
    </div>
  );
});

function WithLinks({ text, env }: { text: string; env: Env }) {
  return (
    <span className="text">
      {text.split(AROUND_LINKS).map((part, at) => (
        <Fragment key={at}>{at % 2 === 1 ? <WikiLink written={part} env={env} /> : marked(part)}</Fragment>
      ))}
    </span>
  );
}

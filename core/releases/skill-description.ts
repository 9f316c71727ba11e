import { isScalar, isSeq, type Document } from 'yaml';
import { parseYaml, splitFields } from '../kernel/base/front-matter.js';

export interface Description {
  text: string;
  /** It is not valid YAML and has unindented lines, so a later line such as `user: …` may have ended it early. */
  isEndUncertain?: boolean;
}

/** Reads the `description` of a skill's front matter, whether or not that is valid YAML. The text is empty if it has none. */
export function readDescription(frontMatter: string): Description {
  const whole = parseYaml(frontMatter);
  const text = 'document' in whole ? textOf(whole.document, 'description') : undefined;
  if (text !== undefined) return { text };

  const field = splitFields(tidy(frontMatter)).find(({ name }) => name.toLowerCase() === 'description');
  if (!field) return { text: '' };
  const alone = parseYaml(field.source);
  const hasUnindentedLine = /\n(?!- )[^\s#]/.test(field.value);
  const parsed = 'document' in alone && !hasUnindentedLine ? textOf(alone.document, field.name) : undefined;
  return parsed === undefined ? { text: asTyped(field.value), isEndUncertain: hasUnindentedLine } : { text: parsed };
}

/** Without the indent of its first line, and with a space after `description:`. */
function tidy(frontMatter: string): string {
  const indent = /^[ \t]*/.exec(frontMatter)?.[0] ?? '';
  return frontMatter.replace(new RegExp(`^${indent}`, 'gm'), '').replace(/^description:(?=\S)/im, '$& ');
}

function textOf(document: Document, field: string): string | undefined {
  const node: unknown = document.get(field, true);
  if (isSeq(node) && !node.flow && node.items.every(isScalar)) return node.items.join('; ');
  if (!isScalar(node)) return undefined;
  // To YAML, "Triage issue #12 first" ends before the #. A comment that is meant as one has a space after it.
  const cutOff = node.type === 'PLAIN' && /^\S/.test(node.comment ?? '') ? ` #${node.comment}` : '';
  return `${String(node.value)}${cutOff}`;
}

/** Without comment lines, a leading `>` or `|`, and quotes around the whole. */
function asTyped(value: string): string {
  const text = value
    .replace(/^#.*/gm, '')
    .trim()
    .replace(/^[|>][+-]?(?=\s)/, '');
  // In `"Fix" or "repair"`, the first quote and the last are not a pair.
  const closesEarly = /^(["'])[^"']*\S\1[\s,]/.test(text);
  return closesEarly ? text : text.replace(/^(["'])([^]*)\1$/, '$2');
}

/** Stands in for a missing description: the first paragraph of prose, or else the first line. */
export function openingOf(body: string): string {
  const visible = body.replace(/<!--[^]*?(?:-->|$)/g, '').trim();
  const paragraphs = visible.replace(/^#+ .*/gm, '').split(/\n[ \t]*\n/);
  return paragraphs.find((paragraph) => /\p{L}/u.test(paragraph)) ?? visible.replace(/^#+ |\n[^]*/g, '');
}

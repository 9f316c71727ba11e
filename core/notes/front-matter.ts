import { visit, type Document } from 'yaml';
import { findFrontMatter, FRONT_MATTER_CHARS, parseYaml, splitFields } from '../kernel/base/front-matter.js';
import type { Field } from '../kernel/base/front-matter.js';

export interface FrontMatter {
  /** The rest of the note, with the front matter's lines left empty so that the others keep their numbers. */
  body: string;
  /** What else a wiki link may call the note. */
  aliases: string[];
  isIndex: boolean;
  /** Its text values, which may hold wiki links. */
  values: { text: string; line: number }[];
  badLine?: number;
  /** Its YAML, or nothing if the note has no front matter. */
  source: string;
}

type Properties = Pick<FrontMatter, 'aliases' | 'isIndex' | 'values'>;
type LineAt = (offset: number) => number;

const ALIAS_FIELDS = ['alias', 'aliases'];

export function readFrontMatter(text: string): FrontMatter {
  const block = findFrontMatter(text);
  // If it does not start with a field, it is prose between two horizontal rules.
  const first = block?.source.split('\n').find((line) => !/^\s*(#|$)/.test(line)) ?? '';
  if (!block || block.end > FRONT_MATTER_CHARS || !/^[^:]+:(\s|$)/.test(first))
    return { body: text, aliases: [], isIndex: false, values: [], source: '' };

  const { source, start, end } = block;
  const body = text.slice(0, end).replace(/[^\n]/g, '') + text.slice(end);
  const lineAt: LineAt = (offset) => text.slice(0, start + offset).split('\n').length;
  const whole = parseYaml(source);
  if ('document' in whole) return { body, source, ...propertiesIn(whole.document, source, lineAt) };

  // The error is one finding. Losing the aliases and links with it would add false dead links and orphans.
  const fields = splitFields(source).map((field) => readField(field, (offset) => lineAt(field.offset + offset)));
  return {
    body,
    source,
    aliases: fields.flatMap(({ aliases }) => aliases),
    isIndex: fields.some(({ isIndex }) => isIndex),
    values: fields.flatMap(({ values }) => values),
    badLine: lineAt(whole.errorAt),
  };
}

/** A field that is not valid YAML by itself is taken as it was typed. */
function readField({ name, source, value }: Field, lineAt: LineAt): Properties {
  const parsed = parseYaml(source);
  if ('document' in parsed) return propertiesIn(parsed.document, source, lineAt);
  const names = ALIAS_FIELDS.includes(name) ? value.split(/,|\n\s*- /) : name === 'title' ? [value] : [];
  const firstLine = lineAt(0);
  return {
    aliases: names.map((alias) => alias.trim().replace(/^["'[]+|["'\]]+$/g, '')).filter(Boolean),
    isIndex: false,
    values: value.split('\n').map((text, at) => ({ text, line: firstLine + at })),
  };
}

function propertiesIn(document: Document, source: string, lineAt: LineAt): Properties {
  const values: FrontMatter['values'] = [];
  const aliases: string[] = [];
  visit(document, {
    Scalar(role, { value, range }, above) {
      if (role === 'key' || typeof value !== 'string') return;
      values.push({ text: value, line: lineAt(range?.[0] ?? 0) });
      const pair = above[2];
      const field = pair && 'key' in pair ? String(pair.key) : '';
      if (field === 'title') aliases.push(value);
      if (ALIAS_FIELDS.includes(field)) aliases.push(...(role === 'value' ? value.split(',') : [value]));
    },
    Seq(_role, { range }) {
      // Unquoted, a wiki link is a list in a list to YAML.
      const written = source.slice(range?.[0], range?.[1]);
      if (written.startsWith('[[')) values.push({ text: written, line: lineAt(range?.[0] ?? 0) });
    },
  });
  return { aliases: aliases.map((alias) => alias.trim()), isIndex: document.get('type') === 'index', values };
}

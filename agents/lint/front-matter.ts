import { parseDocument, visit } from 'yaml';
import { isYamlTooDeep } from '../../core/yaml.js';

export interface FrontMatter {
  /** The rest of the note, with the front matter's lines left empty so that the others keep their numbers. */
  body: string;
  /** What else a wiki link may call the note. */
  aliases: string[];
  isIndex: boolean;
  /** Its text values, which may hold wiki links. */
  values: { text: string; line: number }[];
  badLine?: number;
}

/** The parser takes long over much more, and no note's properties come near it. */
const MOST_CHARS = 16_384;

export function readFrontMatter(text: string): FrontMatter {
  const none = { body: text, aliases: [], isIndex: false, values: [] };
  const [whole, opening = '', source = ''] =
    /^(\s*---[ \t]*\n)((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)/.exec(text) ?? [];
  // Without a field first, it is prose between two rules.
  const first = source.split('\n').find((line) => !/^\s*(#|$)/.test(line)) ?? '';
  if (!whole || whole.length > MOST_CHARS || !/^[^:]+:(\s|$)/.test(first)) return none;

  const body = whole.replace(/[^\n]/g, '') + text.slice(whole.length);
  const lineAt = (offset: number) => (opening + source.slice(0, offset)).split('\n').length;
  if (isYamlTooDeep(source)) return { ...none, body, badLine: lineAt(0) };
  const document = parseDocument(source, { schema: 'failsafe', prettyErrors: false });
  const [error] = document.errors;
  if (error) return { ...none, body, badLine: lineAt(Math.min(error.pos[0], source.length - 1)) };

  const values: FrontMatter['values'] = [];
  const aliases: string[] = [];
  visit(document, {
    Scalar(role, { value, range }, above) {
      if (role === 'key' || typeof value !== 'string') return;
      values.push({ text: value, line: lineAt(range?.[0] ?? 0) });
      const pair = above[2];
      const field = pair && 'key' in pair ? String(pair.key) : '';
      if (field === 'title') aliases.push(value);
      if (field === 'alias' || field === 'aliases') aliases.push(...(role === 'value' ? value.split(',') : [value]));
    },
    Seq(_role, { range }) {
      // Unquoted, a wiki link is a list in a list to YAML.
      const written = source.slice(range?.[0], range?.[1]);
      if (written.startsWith('[[')) values.push({ text: written, line: lineAt(range?.[0] ?? 0) });
    },
  });
  return { body, aliases: aliases.map((alias) => alias.trim()), isIndex: document.get('type') === 'index', values };
}

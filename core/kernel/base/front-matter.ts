// The front matter of skills and notes. People type it by hand, so it is often not valid YAML.
import { parseDocument, type Document } from 'yaml';
import { isYamlTooDeep } from './yaml.js';

/** The YAML parser is slow on much longer text, and real front matter is far shorter. */
export const FRONT_MATTER_CHARS = 16_384;

export interface FrontMatterBlock {
  /** The text between the two delimiter lines. */
  source: string;
  /** The offset of `source` in the file. */
  start: number;
  /** The offset of the end of the closing delimiter. */
  end: number;
}

export function findFrontMatter(text: string): FrontMatterBlock | undefined {
  const [whole, opening = '', source = ''] = /(\s*---[ \t]*\r?\n)([^]*?)^(?:---|\.\.\.)[ \t]*$/my.exec(text) ?? [];
  return whole ? { source, start: opening.length, end: whole.length } : undefined;
}

/** Gives the document, in which every scalar is a string, or else the offset of the first error. */
export function parseYaml(source: string): { document: Document } | { errorAt: number } {
  if (source.length > FRONT_MATTER_CHARS || isYamlTooDeep(source)) return { errorAt: 0 };
  const document = parseDocument(source, { schema: 'failsafe', prettyErrors: false });
  const [error] = document.errors;
  return error ? { errorAt: Math.min(error.pos[0], source.length - 1) } : { document };
}

export interface Field {
  name: string;
  /** Its lines, from its name up to the next field. */
  source: string;
  /** What follows the colon, as it was typed. */
  value: string;
  /** The offset of its name in the front matter. */
  offset: number;
}

/** Splits front matter into its top-level fields, so that an error in one does not hide the others. */
export function splitFields(source: string): Field[] {
  const starts = [...source.matchAll(/^([^\s#:]+)[ \t]*:(?=\s|$)/gm)];
  return starts.map(({ 0: head, 1: name = '', index: offset }, at) => {
    const lines = source.slice(offset, starts[at + 1]?.index);
    return { name, source: lines, value: lines.slice(head.length), offset };
  });
}

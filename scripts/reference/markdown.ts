export const code = (text: string) => `\`${text}\``;

/** A link to a heading on the same page. */
export const linkTo = (heading: string, text = heading) =>
  `[${text}](#${heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-')})`;

/** Turns a phrase, such as a line of `--help`, into a sentence. */
export const sentence = (text: string) =>
  text && text.replace(/^[a-z](?=[a-z]*\b(?!\.\w))/, (letter) => letter.toUpperCase()).replace(/\.?$/, '.');

/** Escapes `<`, which would start an HTML tag, except inside code spans. */
export const prose = (text: string) => text.replace(/`[^`]*`|</g, (found) => (found === '<' ? '\\<' : found));

/** A table without the columns that are empty in every row. With no rows, it is an empty string. */
export function table(header: string[], rows: string[][]): string {
  if (rows.length === 0) return '';
  const isUsed = header.map((_, column) => rows.some((row) => row[column]));
  const cell = (text: string) => prose(text).replace(/\s+/g, ' ').replaceAll('|', '\\|');
  const line = (cells: string[]) => `| ${cells.flatMap((text, at) => (isUsed[at] ? cell(text) : [])).join(' | ')} |`;
  return [header, header.map(() => '---'), ...rows].map(line).join('\n');
}

/** A whole page. `from` says where in the code its text comes from. Empty parts are left out. */
export function page(title: string, from: string, parts: string[]): string {
  const notice = `> This page is generated from ${from}. To change it, edit the code and run \`npm run api\`.`;
  return `${[`# ${title}`, notice, ...parts].filter(Boolean).join('\n\n')}\n`;
}

/** Groups items by a key, in the order in which each key first appears. */
export function groupBy<T>(items: T[], keyOf: (item: T) => string): [string, T[]][] {
  return [...new Set(items.map(keyOf))].map((key) => [key, items.filter((item) => keyOf(item) === key)]);
}

import * as is from 'typescript/ast/is';
import { sorted } from '../api/layout.js';
import type { Source } from '../api/source.js';
import { ERROR_GROUPS } from './error-codes.js';
import { code, linkTo, page, table } from './markdown.js';

const INTRODUCTION = `This page lists every error code, with what it means and what to do. The command line prints the code before the message:

\`\`\`text
not_running: no \`longwatch dev\` is running here. Start one, or set LONGWATCH_URL and LONGWATCH_TOKEN.
\`\`\`

The HTTP API returns \`{ error: { code, message } }\`, and the library throws a \`LongwatchError\` with the same \`code\`. Some errors also
have \`details\` for a program to read. Codes are stable, so match on the code and not on the message.`;

/** `codes` are those that api/errors.txt lists, and `statuses` the HTTP status of those that have one. */
export function errorsPage(source: Source, codes: string[], statuses: Record<string, number>): string {
  checkTable(source, [...codes, ...doctorCodes(source)]);
  return page('Error codes', 'the table in `scripts/reference/error-codes.ts`', [
    INTRODUCTION,
    ERROR_GROUPS.map(({ title }) => `- ${linkTo(title)}`).join('\n'),
    ...ERROR_GROUPS.flatMap(({ title, introduction, hasStatuses, codes: explained }) => [
      `## ${title}`,
      introduction,
      table(
        ['Code', 'HTTP status', 'Meaning', 'What to do'],
        Object.entries(explained).map(([name, texts]) => [
          code(name),
          hasStatuses ? `${statuses[name]}` : '',
          ...texts,
        ]),
      ),
    ]),
  ]);
}

/** Throws if the table lacks a code that the source uses, or has one that the source no longer mentions. */
export function checkTable({ nodes }: Pick<Source, 'nodes'>, used: string[]): void {
  const explained = ERROR_GROUPS.flatMap(({ codes }) => Object.keys(codes));
  const literals = new Set([...used, ...nodes.filter(is.isStringLiteral).map(({ text }) => text)]);
  // A code may be built from a template, as in `jobs_${why}`.
  const prefixes = nodes.filter(is.isTemplateHead).flatMap(({ text }) => (/^[a-z]+_$/.test(text) ? text : []));
  const isInSource = (name: string) => literals.has(name) || prefixes.some((prefix) => name.startsWith(prefix));
  const changes = [
    ...sorted(used.filter((name) => !explained.includes(name))).map((name) => `add ${name}`),
    ...explained.filter((name) => !isInSource(name)).map((name) => `remove ${name}`),
  ];
  if (changes.length > 0) throw new Error(`In scripts/reference/error-codes.ts, ${changes.join(', ')}.`);
}

/** The codes of `longwatch doctor`: the first argument of each call that returns a finding with a remedy. */
function doctorCodes({ nodes, checker }: Source): string[] {
  return nodes.filter(is.isCallExpression).flatMap((call) => {
    const [first] = call.arguments;
    if (!first || !is.isStringLiteral(first) || !/^[a-z]+(_[a-z]+)+$/.test(first.text)) return [];
    const fields = checker.getTypeAtLocation(call).getProperties();
    return fields.some(({ name }) => name === 'remedy') ? first.text : [];
  });
}

import { structuredPatch } from 'diff';

const MAX_EDITS = 1000;

/** A unified diff's hunks. Undefined if the texts are too far apart for one to help. */
export function changesBetween(before: string, after: string): string | undefined {
  const patch = structuredPatch('', '', before, after, '', '', { context: 2, maxEditLength: MAX_EDITS });
  return patch?.hunks
    .flatMap(({ newStart, lines }) => [`@@ line ${newStart}`, ...lines.filter((line) => !line.startsWith('\\'))])
    .join('\n');
}

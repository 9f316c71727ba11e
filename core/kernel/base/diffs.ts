const DIFF_MS = 1000;

/** The hunks of a unified diff. If a minimal diff takes too long, it removes every old line and adds every new one. */
export async function diffTexts(before: string, after: string): Promise<string> {
  const { structuredPatch } = await import('diff');
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, timeout: DIFF_MS });
  if (!patch) return [before.replace(/^/gm, '-'), after.replace(/^/gm, '+')].join('\n');
  return patch.hunks
    .flatMap((hunk) => [`@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`, ...hunk.lines])
    .join('\n');
}

/** Every file that differs, by path. */
export async function diffFiles(before: Record<string, string>, after: Record<string, string>): Promise<string> {
  const paths = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
  const parts = [];
  for (const path of paths.filter((each) => before[each] !== after[each])) {
    const from = before[path] === undefined ? '/dev/null' : `a/${path}`;
    const to = after[path] === undefined ? '/dev/null' : `b/${path}`;
    parts.push(`--- ${from}\n+++ ${to}\n${await diffTexts(before[path] ?? '', after[path] ?? '')}`);
  }
  return parts.join('\n');
}

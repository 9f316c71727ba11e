// One member to a line, in sorted order, so that a diff shows only what changed.

export const indent = (text: string) => text.replace(/^/gm, '  ');

export const sorted = (items: Iterable<string>) => [...new Set(items)].toSorted();

export function block(members: string[]): string {
  return members.length > 0 ? `{\n${indent(members.toSorted().join('\n'))}\n}` : '{}';
}

export function union(members: string[]): string {
  const isEmpty = (member: string) => Number(member === 'null' || member === 'undefined');
  const ordered = sorted(members).toSorted((one, other) => isEmpty(one) - isEmpty(other));
  const line = ordered.join(' | ');
  const isLong = line.length > 100 && ordered.filter((member) => !isEmpty(member)).length > 1;
  return isLong ? `(\n${indent(ordered.map((member) => `| ${member}`).join('\n'))}\n)` : line;
}

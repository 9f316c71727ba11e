import { z } from 'zod';
import { keyOf } from '../../core/kernel/base/paths.js';
import { toDetail } from '../../core/notes/findings.js';
import { hash } from '../../core/notes/hashes.js';
import type { ModelFinding } from '../../core/notes/model-findings.js';
import { notePathSchema } from '../../core/notes/paths.js';
import type { Answer, Place } from './answer.js';
import type { Memo } from './briefing.js';
import type { Part } from './parts.js';

const day = z.iso.date();

/** The part and the line that the model means, if it was given them. */
function locate({ parts }: Memo, { path, line }: Place): { part: Memo['parts'][number]; line: string }[] {
  const key = keyOf(notePathSchema.safeParse(path).data ?? '');
  return parts.flatMap((part) => {
    const found = part.lines[line];
    return found && keyOf(part.path) === key ? [{ part, line: found }] : [];
  });
}

/** The model's findings, except those that name a note or a line that it was not shown. */
export function acceptFindings(memo: Memo, { findings }: Answer): ModelFinding[] {
  return findings.flatMap((finding) => {
    const { kind, other } = finding;
    if (kind === 'contradiction' && !other) return [];
    const places = kind === 'contradiction' && other ? [finding, other] : [finding];
    const lines = places.flatMap((place) => locate(memo, place)[0]?.line ?? []);
    if (lines.length < places.length) return [];
    const detail = 'reason' in finding ? toDetail(finding.reason) : null;
    return [{ id: hash(kind, ...lines.toSorted()), kind, lines, detail, isOpen: true }];
  });
}

/** An earlier finding closes if the model saw all of it again, had it under review, and did not report it. */
export function mergeModelFindings(earlier: ModelFinding[], accepted: ModelFinding[], { parts }: Memo): ModelFinding[] {
  const linesOf = (some: Memo['parts']) => new Set(some.flatMap(({ lines }) => Object.values(lines)));
  const [seen, reviewed] = [linesOf(parts), linesOf(parts.filter(({ isReviewed }) => isReviewed))];
  const kept = earlier.map((stored) => {
    const { lines, isOpen } = stored;
    const wasReviewed = lines.every((line) => seen.has(line)) && lines.some((line) => reviewed.has(line));
    return { ...stored, isOpen: isOpen && !wasReviewed };
  });
  return [...new Map([...kept, ...accepted].map((stored) => [stored.id, stored])).values()];
}

/** For each reviewed part, the earliest date from today on that the model gave or that appears in its text. */
export function lastDays(memo: Memo, { upcoming }: Answer, current: Part[]): Record<string, string | null> {
  const dates = new Map(
    memo.parts.filter(({ isReviewed }) => isReviewed).map(({ id }): [string, string[]] => [id, []]),
  );
  for (const fact of upcoming) for (const { part } of locate(memo, fact)) dates.get(part.id)?.push(fact.lastDay);
  for (const { id, lines } of current)
    dates.get(id)?.push(...lines.flatMap(({ text }) => text.match(/(?<!\d)\d{4}-\d\d-\d\d(?!\d)/g) ?? []));
  const isAhead = (date: string) => date >= memo.today && day.safeParse(date).success;
  return Object.fromEntries([...dates].map(([id, found]) => [id, found.filter(isAhead).toSorted()[0] ?? null]));
}

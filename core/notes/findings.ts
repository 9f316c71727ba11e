import { z } from 'zod';
import { shorten } from '../kernel/base/text.js';
import type { NoteScope } from './notes.js';

export type FindingKind =
  | 'dead_link'
  | 'dead_anchor'
  | 'dead_index_entry'
  | 'ambiguous_link'
  | 'orphan'
  | 'duplicate'
  | 'bad_front_matter'
  | 'contradiction'
  | 'expired_fact'
  | 'personal_matter'
  | 'unattributed_fact';

export interface Finding {
  /** Stable while the problem exists, even if its line moves within the note. */
  id: string;
  kind: FindingKind;
  path: string;
  line: number | null;
  /** The other notes that it concerns. */
  related: string[];
  /** A link's target, or the model's reason. In a job's output, it is always null for a shared note. */
  detail: string | null;
}

/** The `output` of a lint job. */
export interface LintReport {
  scope: NoteScope;
  notes: number;
  /** All that are open, by path and line. */
  findings: (Finding & { isNew: boolean })[];
  /** How many more there are than can be listed. */
  omitted: number;
  /** How many notes the model has yet to read, in whole or in part. */
  unreviewed: number;
}

export const findingSchema = z.object({
  id: z.string(),
  kind: z.enum([
    'dead_link',
    'dead_anchor',
    'dead_index_entry',
    'ambiguous_link',
    'orphan',
    'duplicate',
    'bad_front_matter',
    'contradiction',
    'expired_fact',
    'personal_matter',
    'unattributed_fact',
  ]),
  path: z.string(),
  line: z.int().nullable(),
  related: z.array(z.string()).describe('The other notes that it concerns'),
  detail: z.string().nullable().describe("A link's target, or the model's reason"),
}) satisfies z.ZodType<Finding>;

export function toDetail(text: string): string {
  return shorten(text.toWellFormed().replace(/[\s\p{Cc}]+/gu, ' '), 160);
}

export function byPlace(a: Finding, b: Finding): number {
  return a.path.localeCompare(b.path, 'en') || (a.line ?? 0) - (b.line ?? 0);
}

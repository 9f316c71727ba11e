// What the lint's model found. It is stored by the hashes of its lines, so it follows a line that moves.
import { z } from 'zod';
import type { Finding } from './findings.js';

export const PRIVATE_KINDS = ['contradiction', 'expired_fact'] as const;
export const SHARED_KINDS = [...PRIVATE_KINDS, 'personal_matter', 'unattributed_fact'] as const;

export const modelFindingSchema = z.object({
  id: z.string(),
  kind: z.enum(SHARED_KINDS),
  /** The hash of its line and, for a contradiction, of the other line. */
  lines: z.array(z.string()),
  detail: z.string().nullable(),
  /** False once the model reread the lines and did not report them. It is kept so that it is never new again. */
  isOpen: z.boolean(),
});
export type ModelFinding = z.infer<typeof modelFindingSchema>;

/** Where lines are now, by their hashes. */
export type LinePlaces = Map<string, { path: string; line: number }>;

/** The finding at its current position. Undefined if one of its lines was changed or removed. */
export function placeFinding({ id, kind, lines, detail }: ModelFinding, places: LinePlaces): Finding | undefined {
  const [first, ...others] = lines.flatMap((line) => places.get(line) ?? []);
  if (!first || others.length < lines.length - 1) return undefined;
  return { id, kind, ...first, related: others.map(({ path }) => path), detail };
}

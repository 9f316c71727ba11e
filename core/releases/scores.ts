// The result of comparing two releases. It holds no content, and names no hidden case.
import { z } from 'zod';

const pairSchema = z.object({ current: z.int(), candidate: z.int(), of: z.int() });

export const scoresSchema = z.object({
  cases: z
    .array(pairSchema.extend({ name: z.string() }))
    .describe('The trials that passed, for each case that is not hidden'),
  hidden: pairSchema.extend({ cases: z.int(), regressions: z.int() }),
  hasGain: z.boolean().describe('The candidate passed more trials in all'),
  regressions: z.int().describe('Cases, hidden ones too, in which it passed fewer'),
});
export type Scores = z.infer<typeof scoresSchema>;

export function isImprovement({ hasGain, regressions }: Scores): boolean {
  return hasGain && regressions === 0;
}

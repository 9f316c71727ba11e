// The standing rules that an approval could become.
import { z } from 'zod';

export const offerSchema = z.object({
  id: z.string().describe('Answer with always: { offer: id }'),
  label: z.string().describe('What it would allow, such as "this command" or "git status *"'),
});
export type Offer = z.infer<typeof offerSchema>;

/** The id of the offer that is the same as `always: true`. */
export const EXACT_OFFER = 'exact';

/** An offer of patterns, as it is stored with its approval. Accepting it makes a standing rule of each of `rules`. */
export interface PatternOffer extends Offer {
  field: string;
  rules: { pattern: string; askedBy: string[] }[];
}

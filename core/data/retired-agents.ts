import { z } from 'zod';

export const retiredAgentSchema = z.object({
  id: z.string(),
  installation: z.string().describe("The config's name"),
  description: z.string().nullable(),
  retiredAt: z.iso.datetime().describe('When it left the last live config'),
});

/** An agent that no live config has. Its settings and its users' state are kept in case it comes back. */
export type RetiredAgent = z.infer<typeof retiredAgentSchema>;
